"""People at a WordPress site, who make the requests that its pages do."""

import html
import re
from html.parser import HTMLParser
from urllib.parse import urljoin

import requests

from tests.cms.wordpress.servers import PASSWORD

SETTINGS = "options-general.php?page=pushahead"


class Forms(HTMLParser):
    """What a browser would submit from each form, by the form's id or else its action."""

    def __init__(self, page):
        super().__init__()
        self.found, self._fields, self._select = {}, {}, None
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "form":
            self._fields = self.found[given.get("id") or given.get("action", "").split("/")[-1]] = {}
        elif tag == "select":
            self._select = given.get("name")
        elif tag == "option" and "selected" in given:
            self._fields[self._select] = given["value"]
        elif tag == "input" and "name" in given and given.get("type") != "submit":
            is_left_out = given.get("type") in ("checkbox", "radio") and "checked" not in given
            self._fields |= {} if is_left_out else {given["name"]: given.get("value") or ""}


class Reader:
    def __init__(self, site):
        self.site, self.session = site, requests.Session()
        self.session.trust_env = False

    def request(self, method, path, **content):
        return self.session.request(method, urljoin(f"{self.site.url}/wp-admin/", path), timeout=60, **content)

    def page(self, path, method="GET", **content):
        reply = self.request(method, path, **content)
        assert reply.ok, f"{method} {path}: {reply.status_code} {reply.text[-1500:]}"
        return reply.text


class User(Reader):
    def __init__(self, site, name):
        super().__init__(site)
        self.page("/wp-login.php", "POST", data={"log": name, "pwd": PASSWORD}, allow_redirects=False)
        self._rest_nonce = self.page("admin-ajax.php?action=rest-nonce")

    def follow(self, page, pattern):
        return self.page(html.unescape(re.search(rf"""href=["']([^"']*{pattern}[^"']*)""", page)[1]))

    def rest(self, method, path, **body):
        reply = self.request(method, f"/wp-json/wp/v2/{path}", json=body, headers={"X-WP-Nonce": self._rest_nonce})
        assert reply.ok, f"{method} {path}: {reply.status_code} {reply.text[:500]}"
        return reply.json()

    def create(self, status="publish", title="Bridge reopens", **fields):
        return self.rest("POST", "posts", status=status, title=title, **fields)["id"]

    def update(self, post, **fields):
        return self.rest("POST", f"posts/{post}", **fields)

    def box(self, post):
        """Whether it is ticked, and what it says."""
        fields = self.rest("GET", f"posts/{post}?context=edit")
        return fields["pushahead_send"], fields["pushahead_status"]

    def classic_form(self, post=None):
        page = self.page(f"post.php?post={post}&action=edit&classic" if post else "post-new.php?classic")
        return Forms(page).found["post"]

    def submit_classic(self, form, **changes):
        """A change to None unticks a box."""
        self.page("post.php", "POST", data=form | changes, allow_redirects=False)
        return int(form["post_ID"])

    def quick_edit(self, post, **fields):
        nonce = re.search(r'name="_inline_edit" value="(\w+)"', self.page("edit.php"))[1]
        usual = {"action": "inline-save", "_inline_edit": nonce, "post_type": "post", "screen": "edit-post"}
        self.page("admin-ajax.php", "POST", data=usual | {"post_ID": post, "post_view": "list"} | fields)

    def bulk_edit(self, posts, **fields):
        nonce = Forms(self.page("edit.php")).found["posts-filter"]["_wpnonce"]
        usual = {"action": "edit", "bulk_edit": "Update", "_wpnonce": nonce, "post_type": "post"}
        self.page("edit.php", params=usual | {"post[]": posts} | fields)

    def install_plugin(self, zipped):
        action = "update.php?action=upload-plugin"
        form = Forms(self.page("plugin-install.php?tab=upload")).found[action]
        installed = self.page(action, "POST", data=form, files={"pluginzip": ("pushahead.zip", zipped)})
        self.follow(installed, "action=activate")

    def remove_plugin(self):
        self.rest("POST", "plugins/pushahead/pushahead", status="inactive")
        self.rest("DELETE", "plugins/pushahead/pushahead")

    def settings_page(self):
        return readable(self.page(SETTINGS))

    def save_settings(self, **fields):
        return self._submit_settings("pushahead_save", fields)

    def press_test(self):
        return self._submit_settings("pushahead_test", {})

    def _submit_settings(self, name, fields):
        action = f"admin-post.php?action={name}"
        return readable(self.page(action, "POST", data=Forms(self.page(SETTINGS)).found[action] | fields))


def readable(page):
    return html.unescape(re.sub(r"<[^>]*>", " ", page[page.index('id="wpbody-content"') : page.index('id="wpfooter"')]))
