import pytest

from rulekit.errors import InputError
from rulekit.study.config import load_settings, recipes


def test_options_override_the_file_which_overrides_the_recipe(tmp_path):
    file = tmp_path / "rulekit.toml"
    file.write_text('recipe = "alatrany"\nseed = 3\noutliers = "none"\n[car]\nmax_length = 2\n')
    settings = load_settings(file, seed=4, horizon=None)
    assert (settings.seed, settings.outliers, settings.dementia) == (4, "none", "any")
    assert (settings.car.max_length, settings.car.min_support) == (2, 0.1)


def test_paths_are_relative_to_the_file(tmp_path):
    file = tmp_path / "study.toml"
    file.write_text('data = "nacc.csv"\nexternal = "adni"\n')
    settings = load_settings(file)
    assert (settings.data, settings.external) == (tmp_path / "nacc.csv", "adni")


def test_names_may_be_listed_with_commas():
    assert load_settings(with_=["cognition, genetics", "x"]).with_ == ("cognition", "genetics", "x")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sed = 1", "Did you mean 'seed'"),
        ("[car]\nmin_suport = 0.1", "Did you mean 'car.min_support'"),
        ("[car]\nmin_support = 10", "car.min_support cannot be 10"),
        ('outliers = "drop"', "outliers cannot be 'drop'"),
        ('recipe = "alatrani"', "Did you mean 'alatrany'"),
        ("seed = ", "not valid TOML"),
        ("car = 3", "car cannot be 3"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    (tmp_path / "rulekit.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_settings(tmp_path / "rulekit.toml")


@pytest.mark.parametrize("name", recipes())
def test_every_recipe_is_valid_settings(name):
    assert load_settings(recipe=name).recipe == name
