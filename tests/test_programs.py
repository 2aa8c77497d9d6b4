import pytest

from dragoman import UsageError
from dragoman.programs import batch_command_line


@pytest.mark.parametrize(
    ("word", "spelled"),
    [
        ("@scope/server-1.2", "@scope/server-1.2"),
        ("R&D", '"R&D"'),
        ("", '""'),
        ('say "hi"', '"say ""hi"""'),
        ("C:\\data\\", '"C:\\data\\\\"'),
        ("%PATH%", '"%%cd:~,%PATH%%cd:~,%"'),
    ],
)
def test_an_argument_of_a_batch_file_stays_text(word, spelled):
    assert batch_command_line(["npx.cmd", word]).endswith(f' /c "npx.cmd {spelled}"')


def test_a_line_break_would_end_the_command_and_is_refused():
    with pytest.raises(UsageError, match="line break"):
        batch_command_line(["npx.cmd", "a\nb"])
