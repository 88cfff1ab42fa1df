"""A published name is never removed or renamed. A new one only brings a reminder to pin it."""

import warnings

import pytest

from tests.surface import pins


def hold(path, names):
    pinned = pins.read(path)
    if lost := pinned - names:
        pytest.fail(f"Outside code relies on these, which are gone. Put them back:\n{pins.written(lost)}")
    if new := names - pinned:
        warnings.warn(f"These are new. To pin them, run `{pins.RENEW}`:\n{pins.written(new)}", stacklevel=2)


def test_the_api_keeps_its_routes_and_fields(server_url):
    hold(pins.pin_file("api"), pins.api_names(server_url))


def test_the_command_line_keeps_its_commands_flags_and_variables():
    hold(pins.pin_file("commands"), pins.command_names())


def test_the_packages_keep_their_exports():
    hold(pins.pin_file("python"), pins.python_names())


def test_a_new_name_asks_to_be_pinned_and_a_lost_one_fails_even_after_renewal(tmp_path):
    path = tmp_path / "pins.txt"
    flags = {("chronostream ask", f"--flag-{n}") for n in range(40)}
    pins.renew(path, flags)
    with pytest.warns(UserWarning, match=pins.RENEW):
        hold(path, flags | {("chronostream ask", "--new")})
    renamed = flags ^ {("chronostream ask", "--flag-39"), ("chronostream ask", "--other")}
    pins.renew(path, renamed)
    with pytest.raises(pytest.fail.Exception, match="chronostream ask: --flag-39"):
        hold(path, renamed)
