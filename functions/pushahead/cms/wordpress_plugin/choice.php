<?php
/** Whether a post is to have a push. */

namespace Pushahead;

const CHOICE_KEY = '_pushahead_send';

function has_box(string $type): bool
{
    return $type !== 'attachment' && is_post_type_viewable($type);
}

function starts_ticked(string $type): bool
{
    return in_array($type, apply_filters('pushahead_ticked_post_types', ['post']), true);
}

/** A published post with no stored choice is older than the connection. */
function is_ticked(\WP_Post $post): bool
{
    $stored = get_post_meta($post->ID, CHOICE_KEY, true);
    return $stored === '' ? starts_ticked($post->post_type) && $post->post_status !== 'publish' : $stored === '1';
}

/** This queues a call itself, since the save that it is part of may never finish. */
function store_choice(int $post_id, bool $is_ticked): void
{
    if (update_post_meta($post_id, CHOICE_KEY, $is_ticked ? '1' : '0')) {
        note_change($post_id);
    }
}

/** The default depends on the status, so it is stored before a change of status can flip it. */
function store_default_choice(\WP_Post $post, string $old_status): void
{
    $is_import = defined('WP_IMPORTING') && WP_IMPORTING;
    if ($is_import && $old_status === 'new') {
        store_choice($post->ID, false);
    } elseif (starts_ticked($post->post_type) && !metadata_exists('post', $post->ID, CHOICE_KEY)) {
        store_choice($post->ID, !$is_import && $old_status !== 'publish');
    }
}

function wants_push(\WP_Post $post): bool
{
    return in_array($post->post_status, ['publish', 'future'], true)
        && $post->post_password === ''
        && has_box($post->post_type)
        && is_ticked($post);
}
