import pytest
from planted import edit, table

from wikiquake.signals.editors import EditorKind, mark_editors


def marked(*users, **columns):
    return mark_editors(table(edit(0, "Flood", user, **columns) for user in users))


@pytest.mark.parametrize(
    ("user", "kind"),
    [
        *(
            (name, EditorKind.BOT)
            for name in ("TidyBot", "Link bot II", "ClerkBOT", "SweepBot NG", "Mop-bot", "lintbot")
        ),
        *((name, EditorKind.ACCOUNT) for name in ("Talbot", "Abbott", "Botanist", "Bottle Bo", "Dr. Who: 2", "1.2.3")),
        *((name, EditorKind.ACCOUNT) for name in ("Ботаник", "~tilde", "Cafe:Babe")),
        *((name, EditorKind.ADDRESS) for name in ("192.0.2.1", "2001:DB8:0:1:0:0:0:1", "2001:db8::1")),
        *((name, EditorKind.TEMPORARY) for name in ("~2031-123", "~2031-57395-12")),
        (None, EditorKind.HIDDEN),
    ],
)
def test_kind_follows_from_the_name(user, kind):
    assert marked(user)["kind"].item() == kind


def test_the_flag_makes_a_bot_whatever_the_name():
    assert marked("Ann", bot=True)["kind"].item() == EditorKind.BOT


def test_an_ipv6_network_is_one_editor_however_it_is_spelled():
    same = ("2001:DB8:0:A:0:0:0:1", "2001:DB8:0:A:FFFF:1:2:3", "2001:db8:0:a::9", "2001:0db8:0000:000a:1:2:3:4")
    assert marked(*same)["editor"].n_unique() == 1
    assert marked("2001:DB8:0:A:0:0:0:1", "2001:DB8:0:B:0:0:0:1", "192.0.2.1", "192.0.2.2")["editor"].n_unique() == 4


def test_hidden_editors_cannot_add_up_to_a_crowd():
    assert marked(None, None, None, "Ann")["editor"].n_unique() == 2
