import pytest

from escapekit.core.errors import InputError
from escapekit.inference.user_files import defined_in


def test_objects_are_found_once_and_in_order(tmp_path):
    (tmp_path / "mine.py").write_text("b = 2j\na = 1j\nalias = b\nif __name__ == '__main__':\n    c = 3j\n")
    assert defined_in(tmp_path / "mine.py", complex, "@mark") == [2j, 1j]


@pytest.mark.parametrize(
    ("code", "message"),
    [("x = 1\ny = 1 / 0", "line 2: ZeroDivisionError"), ("def f(:", "SyntaxError.*line 1"), ("", "@mark")],
)
def test_a_faulty_file_is_named(tmp_path, code, message):
    (tmp_path / "mine.py").write_text(code)
    with pytest.raises(InputError, match=f"mine.py.*{message}"):
        defined_in(tmp_path / "mine.py", complex, "@mark")
