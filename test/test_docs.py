import re

from PIL import Image

from support.cli import ROOT
from support.fields import photo


def test_the_python_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(photo()[0]).save("field.jpg")
    [example] = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/architecture.md").read_text(), re.S
    )
    exec(example)
    assert re.match(r"\(720, 960\) 1\.\d+ .*'weed'", capsys.readouterr().out)


def test_links_lead_somewhere():
    for page in ROOT / "README.md", *ROOT.glob("docs/*.md"):
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page, file)
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
                slugs = [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
                assert anchor in slugs, (page, file, anchor)
