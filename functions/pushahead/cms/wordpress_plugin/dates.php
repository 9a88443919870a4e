<?php
/** When a post counts as published. Its own date may be from when it was private, or from a draft's quick edit. */

namespace Pushahead;

function is_public(\WP_Post $post): bool
{
    return $post->post_status === 'publish' && $post->post_password === '';
}

/** Pushahead sends nothing for such a time. */
function is_old_news(int $time): bool
{
    return $time < time() - DAY_IN_SECONDS;
}

/** A draft may have no date, even once code has published it. */
function date_of(\WP_Post $post): int
{
    return get_post_time('U', true, $post) ?: time();
}

/** Whether its date was already old when it was set, or when the plugin first saw the post. */
function is_backdated(\WP_Post $post, \WP_Post $before, ?object $row): bool
{
    if ($post->post_date !== $before->post_date) {
        return is_old_news(date_of($post));
    }
    return $row ? (bool) $row->is_backdated : is_old_news(date_of($before));
}

/** When readers could first see the post, or 0 if they can't yet. */
function live_since(\WP_Post $post, \WP_Post $before, ?object $row): int
{
    if ($post->post_status === 'future') {
        return 0;
    }
    $date = min(date_of($post), time());
    // Only its date says when a post went public while the plugin was off.
    $known = (int) ($row->live_since ?? 0) ?: (is_public($before) ? min(date_of($before), $date) : 0);
    if (!is_public($post)) {
        // A post that is taken back within a day will be news when it returns. An older one won't.
        return is_old_news($known) ? $known : 0;
    }
    if (is_backdated($post, $before, $row)) {
        return $date;
    }
    return $known ?: ($before->post_status === 'future' ? $date : time());
}
