<?php
/** Queues a call for each save that Pushahead must hear of. */

namespace Pushahead;

/** WordPress reports a transition at every save, even if the status stays the same. */
function note_save(string $status, string $old_status, \WP_Post $post): void
{
    if (!connection() || !has_box($post->post_type) || $status === 'auto-draft') {
        return;
    }
    store_default_choice($post, $old_status);
    $row = find_row($post->ID);
    if ($row || wants_push($post)) {
        store_live_since($post->ID, live_since($post, $old_status, $row));
        note_change($post->ID);
    }
}

/** The call is held until the request ends, since categories and the image are saved after the post. */
function note_change(int $post_id): void
{
    if (connection() && find_row($post_id)) {
        enqueue($post_id, time() + HOLD_SECONDS);
        held_posts()[$post_id] = $post_id;
        deliver_at_shutdown();
    }
}

/** When readers could first see the post, or 0 if they can't yet. The post's own date often says otherwise. */
function live_since(\WP_Post $post, string $old_status, ?object $row): int
{
    $known = (int) ($row->live_since ?? 0);
    if ($post->post_status === 'future') {
        return 0;
    }
    if ($post->post_status !== 'publish' || $post->post_password !== '') {
        // A post that is taken back within a day will be news when it returns. An older one won't.
        return $known < time() - DAY_IN_SECONDS ? $known : 0;
    }
    if ($known) {
        return $known;
    }
    // A draft that was once scheduled or published keeps the date that it had then.
    return $row && $old_status !== 'future' ? time() : min(date_of($post), time());
}

/** A draft that code has published may have no date. */
function date_of(\WP_Post $post): int
{
    return get_post_time('U', true, $post) ?: time();
}

/** WP-Cron publishes a scheduled post only after a visit, so the first reader to tap the push would get a 404. */
function publish_if_overdue($posts, \WP_Query $query)
{
    $post = $query->is_main_query() && $query->is_singular() ? $posts[0] ?? null : null;
    if ($post && $post->post_status === 'future' && date_of($post) <= time() && wants_push($post)) {
        check_and_publish_future_post($post->ID);
        $posts[0] = get_post($post->ID);
    }
    return $posts;
}
