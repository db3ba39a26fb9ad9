import { get } from "../api.js";
import { h } from "../dom.js";
import { ago, count, duration, fullTime } from "../format.js";
import { FILTERS, filters, toView } from "../location.js";
import { cost, empty, name, offset, pager, START, table, tally, tokens } from "../parts.js";

const PAGE = 50;

export const sessionLink = (session) => h("a.mono", { href: toView("sessions", { session }) }, session.slice(0, 8));

const COLUMNS = [
  { title: "Session", cell: (row) => sessionLink(row.session) },
  { title: "Project", cell: (row) => name(row.project) },
  { title: "Runtime", classes: "minor", cell: (row) => name(row.runtime, "plain") },
  {
    title: "Last event",
    classes: "muted",
    cell: (row) => h("span", { title: fullTime(row.last_ts) }, ago(row.last_ts)),
  },
  { title: "Length", classes: "number.minor", cell: (row) => duration(row.duration_ms) },
  { title: "Turns", classes: "number.minor", cell: (row) => count(row.turns || null) },
  { title: "Calls", classes: "number.minor", cell: (row) => count(row.calls) },
  { title: "Errors", classes: "number.minor", cell: (row) => tally(row.errors) },
  { title: "Input", classes: "number.minor", cell: (row) => tokens(row, "input_tokens") },
  { title: "Output", classes: "number.minor", cell: (row) => tokens(row, "output_tokens") },
  { title: "Cost", classes: "number", cell: cost },
];

export default {
  title: "Sessions",
  subtitle: "The most recently active first. Open one for its waterfall.",
  filters: FILTERS,
  load: () => get("sessions", { ...filters(), offset: offset(), limit: PAGE }),
  render({ sessions, next_offset }, status) {
    if (!sessions.length && !offset()) return empty("sessions", START, status);
    return h("section.card", {}, table(COLUMNS, sessions), pager(sessions.length, PAGE, next_offset));
  },
};
