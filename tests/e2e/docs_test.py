"""The manual is true: its examples run, its links hold, and docs/api.md agrees with the protos."""

import re

import pytest

from examples import FENCE, Page, pages, run_page
from harness import ROOT
from outside import public_methods

STORY = """
```text file=in/word
hello
```
```sh run
cat in/word; x=1
```
```sh
exit 1
```
```python run
print("from", open("in/word").read())
```
```sh run
echo "x is $x"; sleep 600 &
```
```text output
hello
x is ...
from hello
```
"""


@pytest.mark.parametrize("page", pages(long=False))
def test_examples_run(page, request):
    run_page(page, request)


def test_a_page_passes_only_if_it_does_what_it_says(cluster, tmp_path_factory):
    def run(text):
        Page("page", text).run(tmp_path_factory.mktemp("page"), cluster)

    run(STORY)
    for old, new, complaint in [
        ("x=1", "false; x=1", "bash failed"),
        ('open("in/word")', "open('none')", "line 12"),
        ("x is ...\nfrom hello", "from hello\nx is ...", "'x is ...' is not in its place"),
        ("python run", "python rum", "page:11: an unknown word"),
        ("python run", "perl run", "can run"),
    ]:
        with pytest.raises(AssertionError, match=complaint):
            run(STORY.replace(old, new))


def test_each_method_is_listed_once_under_its_service():
    listed, service = [], None
    for line in (ROOT / "docs/api.md").read_text().splitlines():
        if head := re.match(r"\| \[?`(\w+Service)`.* \| Least role \|", line):
            service = head[1]
        elif not line.startswith("|"):
            service = None
        elif service and (row := re.match(r"\| `(\w+)` \|", line)):
            listed.append(f"/paddock.v1.{service}/{row[1]}")
    assert sorted(listed) == sorted(method.path for method in public_methods().values())


def prose(page):
    return FENCE.sub("", page.read_text())


def links(page):
    """Each relative link, as its file and its anchor."""
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / file).resolve() if file else page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_each_link_leads_to_a_file_and_a_heading():
    broken = [
        f"{page.name}: {file.name}#{anchor}"
        for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert set(ROOT.glob("docs/*.md")) - {file for file, _ in links(ROOT / "README.md")} == set()
