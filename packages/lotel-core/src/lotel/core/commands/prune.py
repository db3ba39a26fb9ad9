from datetime import UTC, datetime

import click

from lotel.core.cli.options import dir_option, moment_option
from lotel.core.cli.output import format_size, plural
from lotel.core.record import timestamp
from lotel.core.store import Store


@click.command("prune")
@moment_option("--before", "Delete what is older than this: 90d, a date or a timestamp.", required=True)
@click.option("--dry-run", is_flag=True, help="Only say how much would be deleted.")
@dir_option
def command(before: datetime, dry_run: bool, dir: str | None) -> None:
    """Delete old events, previews and diffs.

    Reports then say from when the log is complete, and `lotel import` does not bring those days back. The audit
    trail is left alone; see `lotel audit prune`.
    """
    from lotel.core.prune import prune

    if before > datetime.now(UTC):
        raise click.BadParameter("that is in the future; `now` deletes everything", param_hint="--before")
    cutoff = timestamp(before.timestamp())
    pruned = prune(Store(dir), cutoff, dry_run=dry_run)
    verb = "Would delete" if dry_run else "Deleted"
    click.echo(f"{verb} {plural(pruned.lines, 'line')} ({format_size(pruned.bytes)}) from before {cutoff}.")
