"""A real MediaWiki on loopback, from Debian's packages."""

import os
import shutil
import socket
import sqlite3
import subprocess
import time
from contextlib import closing, contextmanager
from pathlib import Path

import httpx
import pytest

HOME = Path("/usr/share/mediawiki")
ADMIN, PASSWORD = "Admin", "only-for-these-tests"
_A_READ = {"action": "query", "list": "allpages", "format": "json"}
_SETTINGS = """
$wgPingback = $wgUseInstantCommons = $wgEnableEmail = false;
$wgCacheDirectory = __DIR__ . '/cache';
$wgDBerrorLog = false;
$wgDebugLogGroups = $wgRateLimits = $wgPasswordAttemptThrottle = [];
$wgShowExceptionDetails = true;
$wgPasswordDefault = 'B';
$wgJobRunRate = 0;
$wgGroupPermissions['sysop']['deleterevision'] = true;
if ( isset( $_SERVER['HTTP_X_TIME'] ) ) {
    Wikimedia\\Timestamp\\ConvertibleTimestamp::setFakeTime( (int)$_SERVER['HTTP_X_TIME'] );
}
"""


class MediaWiki:
    """`user=None` acts logged out; other users are created when first named. `at`, a datetime, backdates an action."""

    wiki = "loopbackwiki"

    def __init__(self, folder, url):
        self.folder, self.url, self.api_url = folder, url, f"{url}/api.php"
        self.environment = os.environ | {"MW_CONFIG_FILE": str(folder / "LocalSettings.php")}
        self._client = httpx.Client(timeout=60, trust_env=False)
        self._sessions = {}

    def edit(self, title, text, user="Editor", summary="", *, at=None, **flags):
        """The new revision's id."""
        return self.act("edit", user, at, title=title, text=text, summary=summary, **flags)["newrevid"]

    def undo(self, title, rev_id, user="Patroller", summary=None, *, at=None):
        return self.act("edit", user, at, title=title, undo=rev_id, summary=summary)["newrevid"]

    def rollback(self, title, editor, *, at=None):
        """Revert the last edits, which are `editor`'s."""
        token = self._token(self._session(ADMIN)[0], "rollback")
        return self.act("rollback", ADMIN, at, title=title, token=token, user=editor or "127.0.0.1")["revid"]

    def move(self, title, new_title, user=ADMIN, *, redirect=True, at=None):
        self.act("move", user, at, **{"from": title}, to=new_title, noredirect=None if redirect else 1)

    def delete(self, title, *, at=None):
        self.act("delete", ADMIN, at, title=title, reason="Deleted in a test")

    def restore(self, title, *, at=None):
        self.act("undelete", ADMIN, at, title=title)

    def hide(self, rev_id, what="content|comment|user", *, at=None):
        """MediaWiki does not hide the content of a page's latest revision."""
        done = self.act("revisiondelete", ADMIN, at, type="revision", ids=rev_id, hide=what)
        assert done["status"] == "Success", done

    def make_bot(self, user):
        """Its edits with `bot=1` then carry the flag."""
        self._session(user)
        self.act(
            "userrights", ADMIN, None, user=user, add="bot", token=self._token(self._session(ADMIN)[0], "userrights")
        )

    def make_private(self):
        """From now on, only those who are logged in may read."""
        with (self.folder / "LocalSettings.php").open("a") as settings:
            settings.write("$wgGroupPermissions['*']['read'] = false;\n")
        # PHP keeps compiled settings for a moment.
        while "error" not in self._client.get(self.api_url, params=_A_READ, headers={"Cookie": ""}).json():
            time.sleep(0.1)

    def bot_password(self, user, bot="wikiquake"):
        """The name and the password to log in with."""
        password = "0123456789abcdefghijklmnopqrstuv"
        self.maintain("createBotPassword.php", "--appid", bot, "--grants", "basic", user, password)
        return f"{user}@{bot}", password

    def expire_bot_sessions(self):
        with closing(sqlite3.connect(self.folder / f"{self.wiki}.sqlite", timeout=30)) as database, database:
            database.execute("UPDATE bot_passwords SET bp_token = lower(hex(randomblob(16)))")

    def expire_recent_changes(self, before):
        """As MediaWiki does after some weeks."""
        with closing(sqlite3.connect(self.folder / f"{self.wiki}.sqlite", timeout=30)) as database, database:
            database.execute("DELETE FROM recentchanges WHERE rc_timestamp < ?", [f"{before:%Y%m%d%H%M%S}"])

    def run_jobs(self):
        """Deferred work, such as tagging reverted edits, happens only here."""
        self.maintain("runJobs.php")

    def dump(self):
        """The path of a new export of the full history."""
        path = self.folder / f"dump-{len(list(self.folder.glob('dump-*')))}.xml"
        path.write_bytes(self.maintain("dumpBackup.php", "--full", "--quiet"))
        return path

    def maintain(self, script, *arguments, environment=None):
        command = ["php", HOME / "maintenance" / script, *arguments]
        done = subprocess.run(command, env=environment or self.environment, capture_output=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def act(self, action, user, at, /, **params):
        cookies, token = self._session(user)
        return self._post(cookies, {"action": action, "token": token, **params}, at)[action]

    def _session(self, user):
        if user not in self._sessions:
            cookies = {}
            account = {"username": user, "password": PASSWORD}
            if user not in (None, ADMIN):
                creation = {"createtoken": self._token(cookies, "createaccount"), "createreturnurl": self.url}
                self._post(cookies, {"action": "createaccount", "retype": PASSWORD, **account, **creation})
                cookies = {}
            if user is not None:
                login = {"logintoken": self._token(cookies, "login"), "loginreturnurl": self.url}
                done = self._post(cookies, {"action": "clientlogin", **account, **login})["clientlogin"]
                assert done["status"] == "PASS", done
            self._sessions[user] = cookies, self._token(cookies, "csrf")
        return self._sessions[user]

    def _token(self, cookies, kind):
        return self._post(cookies, {"action": "query", "meta": "tokens", "type": kind})["query"]["tokens"][
            f"{kind}token"
        ]

    def _post(self, cookies, params, at=None):
        data = {name: value for name, value in params.items() if value is not None}
        self._client.cookies = cookies
        headers = {"X-Time": str(int(at.timestamp()))} if at else {}
        reply = self._client.post(self.api_url, data=data | {"format": "json", "formatversion": 2}, headers=headers)
        cookies.update(reply.cookies)
        assert "error" not in reply.json(), reply.text
        return reply.json()


@contextmanager
def running(folder):
    """A new wiki in an empty folder. It skips the test where MediaWiki is absent."""
    if not (shutil.which("php") and HOME.is_dir()):
        give_up = pytest.fail if os.environ.get("WIKIQUAKE_REQUIRE_MEDIAWIKI") == "1" else pytest.skip
        give_up("MediaWiki is absent: apt-get install mediawiki php-cli php-sqlite3 php-intl")
    with socket.create_server(("127.0.0.1", 0)) as unused:
        address = unused.getsockname()
    wiki = MediaWiki(folder, f"http://127.0.0.1:{address[1]}")
    options = {"dbtype": "sqlite", "dbname": wiki.wiki, "dbpath": folder, "confpath": folder, "pass": PASSWORD}
    options |= {"server": wiki.url, "scriptpath": ""}
    arguments = [part for name, value in options.items() for part in (f"--{name}", value)]
    wiki.maintain("install.php", *arguments, "Loopback", ADMIN, environment=os.environ)
    with (folder / "LocalSettings.php").open("a") as settings:
        settings.write(_SETTINGS)
    command = ["php", "-d", "opcache.enable_cli=1", "-S", f"127.0.0.1:{address[1]}", "-t", HOME]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=wiki.environment, **quiet) as server, wiki._client:
        try:
            while not _is_listening(address):
                assert server.poll() is None, "PHP's server did not start"
                time.sleep(0.02)
            yield wiki
        finally:
            server.kill()


def _is_listening(address):
    with socket.socket() as probe:
        return probe.connect_ex(address) == 0
