"""Read lotel's log: tool statistics, usage, cost, traces, SQL and export."""
