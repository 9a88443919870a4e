"""One small pure module for each CMS."""

from typing import Literal

from pushahead.cms.vendors import contentful, generic, ghost, microcms, sanity, strapi, wordpress
from pushahead.cms.vendors.entries import Cms

CmsName = Literal["wordpress", "ghost", "contentful", "sanity", "strapi", "microcms", "generic"]
VENDORS: dict[CmsName, Cms] = {
    "wordpress": wordpress.CMS,
    "ghost": ghost.CMS,
    "contentful": contentful.CMS,
    "sanity": sanity.CMS,
    "strapi": strapi.CMS,
    "microcms": microcms.CMS,
    "generic": generic.CMS,
}
