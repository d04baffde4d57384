"""Our built-in drafts beside BTReport's, against radiologists' texts. Further options go to `score`."""

import argparse
import csv
import json
from pathlib import Path
from tempfile import TemporaryDirectory

from btrsuper import Result, draft_findings
from btrsuper.apps import cli

SYSTEMS = {"btreport-gpt-oss": "gpt-oss:120b", "btreport-llama3": "llama3:70b"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder with cases.csv and reports/")
    parser.add_argument("results", type=Path, help="folder of `analyze`'s output folders, each named for its case")
    options, further = parser.parse_known_args()

    def reports(name: str) -> dict:
        return json.loads((options.data / "reports" / f"{name}.json").read_text(encoding="utf-8"))

    with (options.data / "cases.csv").open(encoding="utf-8") as file:
        rows = {row["case"]: row for row in csv.DictReader(file) if (options.results / row["case"]).is_dir()}
    published = reports("btreport_drafts")
    theirs = {case: published[row["brats2023_id"]] for case, row in rows.items() if row["brats2023_id"] in published}
    drafts = {"btrsuper": {case: str(draft_findings(Result.load(options.results / case))) for case in theirs}}
    drafts |= {name: {case: texts[model] for case, texts in theirs.items()} for name, model in SYSTEMS.items()}
    for collection in ("radgenome", "textbrats"):
        texts = reports(collection)
        references = {case: texts[key] for case, row in rows.items() if (key := row[f"{collection}_id"])}
        print(f"\n{collection}", flush=True)
        with TemporaryDirectory() as folder:
            files = {Path(folder) / f"{name}.json": one for name, one in {collection: references, **drafts}.items()}
            for path, content in files.items():
                path.write_text(json.dumps(content), encoding="utf-8")
            cli.main(["score", *map(str, files), *further])


if __name__ == "__main__":
    main()
