from causalgp import datasets


def test_nhefs_has_its_deaths_and_their_months():

    study = datasets.load_nhefs_survival()
    assert study.groupby("qsmk")["death"].agg(["size", "sum"]).to_numpy().tolist() == [
        [1201, 216],
        [428, 102],
    ]
    assert study["months"].between(1, 120).all()
    assert (study["months"][study["death"] == 0] == 120).all()
    assert "months" not in datasets.load_nhefs()  # It would pass for a covariate.


def test_the_default_option_was_assigned_by_village():
    study = datasets.load_insurance()
    assert len(study) == 1410
    assert study.groupby("address")["default"].nunique().max() == 1
