import pytest

from heatlens.report.page import data_uri, number, percent, render


def test_users_text_stays_text():
    page = render("base.html", title="<script>alert(1)</script>")
    assert "<script>" not in page
    assert "&lt;script&gt;alert(1)" in page


def test_the_page_needs_no_network():
    page = render("base.html", title="Plate")
    assert "default-src 'none'" in page
    assert "://" not in page


@pytest.mark.parametrize(
    ("value", "text"), [(None, "–"), (float("nan"), "–"), (-0.12345, "−0.123"), (12345.6, "12300"), (2.0, "2")]
)
def test_numbers(value, text):
    assert number(value) == text


def test_percent_and_pictures():
    assert percent(0.5).split() == ["50.0", "%"]
    assert data_uri(b"abc") == "data:image/png;base64,YWJj"
