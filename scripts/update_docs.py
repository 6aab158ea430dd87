"""Write the generated pages of the manual, and refresh the output of the commands that it shows.

python -m scripts.update_docs
"""

import os
import tempfile
from pathlib import Path

from scripts import doc_examples, list_findings, reference_pages


def main():
    for path, page in {list_findings.PAGE: list_findings.page, **reference_pages.PAGES}.items():
        path.write_text(page(), "utf-8", newline="\n")
    for path in doc_examples.PAGES:
        if doc_examples.blocks(path, "console"):
            with tempfile.TemporaryDirectory() as folder:
                doc_examples.save_files(path, Path(folder))
                os.chdir(folder)
                try:
                    path.write_text(doc_examples.run_commands(path), "utf-8", newline="\n")
                finally:
                    os.chdir(doc_examples.ROOT)


if __name__ == "__main__":
    main()
