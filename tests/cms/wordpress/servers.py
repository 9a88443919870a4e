"""Debian's WordPress, copied to a temporary folder and served on loopback by Apache, PHP and MariaDB."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.support.product import until

WORDPRESS = Path("/usr/share/wordpress")
APACHE_MODULES = Path("/usr/lib/apache2/modules")
PASSWORD = "only-for-this-test"
# Apache won't serve as root. Popen's own `user` would make it fork in a way that gRPC's threads don't survive.
AS_USER = ["setpriv", "--reuid=www-data", "--regid=www-data", "--clear-groups"] if os.geteuid() == 0 else []

WP_CONFIG = """<?php
define('DB_NAME', 'wordpress');
define('DB_USER', 'root');
define('DB_PASSWORD', '');
define('DB_HOST', 'localhost:{folder}/mariadb.sock');
define('DB_CHARSET', 'utf8mb4');
define('WP_SITEURL', '{url}');
define('WP_HTTP_BLOCK_EXTERNAL', true);
define('AUTOMATIC_UPDATER_DISABLED', true);
define('DISABLE_WP_CRON', true);
define('FS_METHOD', 'direct');
define('WP_DEBUG', true);
define('WP_DEBUG_DISPLAY', false);
define('WP_DEBUG_LOG', '{folder}/php.log');
$table_prefix = 'wp_';
require_once ABSPATH . 'wp-settings.php';
"""
FPM_CONFIG = """[global]
error_log = {folder}/servers.log
[www]
listen = {folder}/fpm.sock
pm = static
pm.max_children = 4
"""
APACHE_CONFIG = """{modules}
ServerName 127.0.0.1
Listen 127.0.0.1:{port}
PidFile {folder}/apache.pid
DefaultRuntimeDir {folder}
ErrorLog {folder}/servers.log
TypesConfig /etc/mime.types
DocumentRoot {folder}/www
DirectoryIndex index.php
FallbackResource /index.php
<FilesMatch "\\.php$">
  <If "-f '{folder}/use-mod-php'">
    SetHandler application/x-httpd-php
  </If>
  <Else>
    SetHandler "proxy:unix:{folder}/fpm.sock|fcgi://localhost"
  </Else>
</FilesMatch>
"""


class Site:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.url = f"http://127.0.0.1:{self.port}"

    def php(self, code, before=""):
        """Runs this inside WordPress, as WP-CLI would, and gives what it returns."""
        load = f"$_SERVER['HTTP_HOST'] = '127.0.0.1'; {before} require '{self.folder}/www/wp-load.php';"
        return json.loads(self.run("php", "-r", f"{load} echo json_encode((function () {{ {code} }})());"))

    def sql(self, statement):
        options = ["--no-defaults", f"--socket={self.folder}/mariadb.sock", "--user=root", "--skip-column-names"]
        return self.run("mariadb", *options, "--execute", f"USE wordpress; {statement}").splitlines()

    def run_cron(self):
        """As the system's cron does for a site with DISABLE_WP_CRON."""
        self.run("php", self.folder / "www/wp-cron.php")

    def run(self, *command):
        done = subprocess.run([*AS_USER, *command], cwd=self.folder, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def add_other_plugin(self, code):
        """Until `reset`. It is not a .php file, so PHP's cache of compiled code never has an old copy."""
        with (self.folder / "other-plugins").open("a") as file:
            file.write(code + "\n")

    def use_mod_php(self):
        """Rather than PHP-FPM, until `reset`."""
        (self.folder / "use-mod-php").touch()

    def reset(self):
        (self.folder / "other-plugins").write_text("")
        (self.folder / "use-mod-php").unlink(missing_ok=True)
        (self.folder / "php.log").write_text("")

    def plugin_complaints(self):
        """What PHP or WordPress has logged about the plugin."""
        return [line for line in (self.folder / "php.log").read_text().splitlines() if "pushahead" in line.lower()]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def answers(family, address):
    with socket.socket(family) as probe:
        return probe.connect_ex(address) == 0


@contextmanager
def running_site():
    assert WORDPRESS.exists(), "Debian's WordPress is not installed. `.ci/run wordpress` installs it."
    with ExitStack() as running:
        # Not in pytest's folder, which only its owner can enter.
        site = Site(Path(running.enter_context(tempfile.TemporaryDirectory(prefix="wordpress-"))))
        write_files(site)
        start_servers(site, running)
        install(site)
        yield site


def write_files(site):
    folder = site.folder
    shutil.copytree(WORDPRESS, folder / "www", ignore=shutil.ignore_patterns(".htaccess", "akismet"))
    (folder / "www/wp-config.php").write_text(WP_CONFIG.format(folder=folder, url=site.url))
    (folder / "www/wp-content/mu-plugins").mkdir()
    shutil.copy(Path(__file__).with_name("test-site.php"), folder / "www/wp-content/mu-plugins")
    names = ("mpm_prefork", "authz_core", "dir", "mime", "proxy", "proxy_fcgi")
    modules = [f"LoadModule {name}_module {APACHE_MODULES}/mod_{name}.so" for name in names]
    modules.append(f"LoadModule php_module {max(APACHE_MODULES.glob('libphp*.so'))}")
    (folder / "apache.conf").write_text(APACHE_CONFIG.format(folder=folder, port=site.port, modules="\n".join(modules)))
    (folder / "fpm.conf").write_text(FPM_CONFIG.format(folder=folder))
    site.reset()
    if AS_USER:
        subprocess.run(["chown", "-R", "www-data:", folder], check=True)


def start_servers(site, running):
    def start(family, address, *command):
        # In a session of its own, because Apache signals its whole process group when it stops.
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        server = subprocess.Popen([*AS_USER, *command], cwd=folder, start_new_session=True, **quiet)
        running.callback(server.wait, 60)
        running.callback(server.terminate)
        until(lambda: server.poll() is not None or answers(family, address))
        assert server.poll() is None, f"{command[0]} stopped: {(folder / 'servers.log').read_text()}"

    folder = site.folder
    database, fpm = f"{folder}/mariadb.sock", max(Path("/usr/sbin").glob("php-fpm*"))
    options = ["--no-defaults", f"--datadir={folder}/data", "--innodb-log-file-size=8M", "--debug-no-sync"]
    site.run("mariadb-install-db", *options, "--auth-root-authentication-method=normal", "--skip-test-db")
    (folder / "data/wordpress").mkdir()
    shutil.chown(folder / "data/wordpress", (folder / "data").owner())
    options += [f"--socket={database}", "--skip-networking", f"--log-error={folder}/servers.log"]
    start(socket.AF_UNIX, database, "/usr/sbin/mariadbd", *options, "--innodb-flush-log-at-trx-commit=0")
    start(socket.AF_UNIX, f"{folder}/fpm.sock", fpm, "--nodaemonize", "--fpm-config", folder / "fpm.conf")
    start(socket.AF_INET, ("127.0.0.1", site.port), "/usr/sbin/apache2", "-DFOREGROUND", "-f", folder / "apache.conf")


def install(site):
    """The site's clocks are far from UTC, so that a time in the wrong zone shows."""
    code = f"""
        require ABSPATH . 'wp-admin/includes/upgrade.php';
        wp_install('The Gazette', 'admin', 'admin@example.com', false, '', '{PASSWORD}');
        wp_update_user(['ID' => 1, 'display_name' => 'News & Views']);
        wp_insert_user(['user_login' => 'author', 'user_pass' => '{PASSWORD}', 'role' => 'author']);
        update_option('timezone_string', 'Asia/Tokyo');
        update_option('show_avatars', 0);
        update_option('default_pingback_flag', 0);
        $GLOBALS['wp_rewrite']->set_permalink_structure('/%postname%/');
        flush_rewrite_rules(false);
    """
    site.php(code, before="define('WP_INSTALLING', true);")
