"""The command line: print the table, and draw the chart if asked."""

import argparse
from pathlib import Path

from benchmarks.harness import arguments
from benchmarks.publish import chart, saved, table


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.publish", description="Print saved results as a Markdown table."
    )
    parser.add_argument(
        "files", nargs="+", type=Path, metavar="RESULTS.json", help="the later wins for a row"
    )
    parser.add_argument(
        "--chart", type=arguments.output_file, metavar="FILE.svg", help="also draw throughput"
    )
    options = parser.parse_args()
    try:
        rows = saved.merge(options.files)
    except ValueError as error:
        parser.error(str(error))

    if options.chart:
        drawn = [row for row in rows if row.is_throughput and len(row.cells) > 1]
        if not drawn:
            parser.error("there is nothing to draw: no throughput row was measured beside a peer")
        options.chart.write_text(chart.svg(drawn))
    print(table.markdown(rows))


if __name__ == "__main__":
    main()
