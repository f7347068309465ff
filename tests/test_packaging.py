"""What each package says of itself agrees with the others."""

import re
from pathlib import Path

import yaml

import renyi

ROOT = Path(__file__).parents[1]
RECIPE = yaml.safe_load((ROOT / ".conda/recipe/recipe.yaml").read_text())


def test_the_manifest_and_the_recipe_have_the_modules_version():
    manifest = yaml.safe_load((ROOT / "MANIFEST.yml").read_text())
    assert manifest["version"] == RECIPE["package"]["version"] == renyi.__version__


def test_the_conda_package_needs_what_pips_does_but_for_sigmf():
    listed = re.search(
        r"^dependencies = \[(.*?)\]", (ROOT / "pyproject.toml").read_text(), re.M | re.S
    )
    run = " ".join(RECIPE["requirements"]["run"]).replace("-base", "").replace(" >", ">")
    assert [need for need in re.findall(r'"(.+?)"', listed[1]) if need not in run] == [
        "sigmf>=1.14"
    ]
