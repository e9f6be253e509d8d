"""The manual's examples and links."""

import importlib
import re

import pytest

from daat_locus.config import loading
from daat_locus.tools.catalogue import built_in_tools
from tests.generated import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_config_examples_load(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
    assert not any(loading.parse(text, page.name, {}).warnings for text in blocks(page, "toml"))


def test_every_benchmark_that_is_named_can_be_imported():
    names = set(re.findall(r"python -m (tests\.bench\.\w+)", (ROOT / "docs" / "benchmarks.md").read_text()))
    assert names and all(importlib.import_module(name).__doc__ for name in names)


def test_every_tool_is_listed():
    assert set(built_in_tools()) <= set(re.findall(r"`(\w+)`", (ROOT / "docs" / "tools.md").read_text()))
