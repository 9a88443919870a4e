<?php
/** What Pushahead is told about a post. */

namespace Pushahead;

const SUMMARY_CHARACTERS = 300; // More than a notification shows.

/** Of a post that wants no push, only the id leaves the site. */
function body_of(object $call): array
{
    $post = get_post((int) $call->post_id);
    $body = ['id' => (int) $call->post_id, 'version' => $call->version + 0];
    if (!$post || !wants_push($post)) {
        return $body + ['published' => false, 'publish_at' => null, 'entry' => new \stdClass()];
    }
    $publish_at = gmdate('Y-m-d\TH:i:s\Z', (int) $call->live_since ?: date_of($post));
    return $body + ['published' => true, 'publish_at' => $publish_at, 'entry' => entry_of($post)];
}

function entry_of(\WP_Post $post): array
{
    return [
        'title' => plain_text($post->post_title),
        'summary' => plain_text($post->post_excerpt) ?: opening_of($post),
        'url' => public_url($post),
        'image' => (string) get_the_post_thumbnail_url($post, 'large'),
        'type' => $post->post_type,
        'slug' => urldecode($post->post_name),
        'status' => $post->post_status,
        'categories' => slugs_of($post, 'category'),
        'tags' => slugs_of($post, 'post_tag'),
        'author' => plain_text(get_userdata($post->post_author)->display_name ?? ''),
        'sticky' => is_sticky($post->ID),
    ];
}

/** Not `get_the_excerpt`, to which themes add "Read more" and plugins add their buttons. */
function opening_of(\WP_Post $post): string
{
    $teaser = get_extended($post->post_content)['main'];
    // WordPress would drop a list whose items are blocks.
    $teaser = preg_replace('~<!-- /?wp:list-item\b.*?-->~', '', $teaser);
    $text = plain_text(without_embeds(without_shortcodes(excerpt_remove_blocks(strip_shortcodes($teaser)))));
    return mb_strlen($text) > SUMMARY_CHARACTERS ? rtrim(mb_substr($text, 0, SUMMARY_CHARACTERS - 1)) . '…' : $text;
}

/** For those that aren't registered. Unlike "[Updated]", one has an underscore, an attribute or a closing tag. */
function without_shortcodes(string $html): string
{
    $shortcode = '~\[(?: /[\w-]+ | [a-z]+_[^][]* | [\w-]+\s[^][]*\w=[^][]* | ([a-z][\w-]*)(?=].*?\[/\1]) )]~sx';
    return preg_replace($shortcode, ' ', $html) ?? $html;
}

/** WordPress embeds a URL that has a line or a paragraph to itself. */
function without_embeds(string $html): string
{
    return preg_replace('~(?:^|<p\b[^>]*>)[ \t]*https?://[^\s<]+[ \t\r]*(?:$|</p>)~im', ' ', $html) ?? $html;
}

/** A scheduled post's permalink is ?p=42. Its sample is the one that it will have. */
function public_url(\WP_Post $post): string
{
    $sample = clone $post;
    $sample->filter = 'sample';
    return (string) get_permalink($sample);
}

/** WordPress stores a slug that isn't ASCII with percent signs. */
function slugs_of(\WP_Post $post, string $taxonomy): array
{
    $terms = get_the_terms($post, $taxonomy);
    return is_array($terms) ? array_map('urldecode', array_column($terms, 'slug')) : [];
}

/** Not `strip_tags`, which takes "<3" for the start of a tag. */
function plain_text(string $html): string
{
    $html = preg_replace('~<!--.*?-->|<(script|style)\b.*?</\1>~is', '', $html);
    $html = preg_replace('~</?(br|p|div|li|h[1-6]|td|th|blockquote|figcaption)\b[^>]*>~i', ' ', $html);
    $text = html_entity_decode(preg_replace('~</?[a-z][^>]*>~i', '', $html), ENT_QUOTES | ENT_HTML5, 'UTF-8');
    return trim(preg_replace('~(?:[ \t\r\n]|\xC2\xA0)+~', ' ', $text));
}
