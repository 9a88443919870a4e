<?php
/** Queues a call for each save that Pushahead must hear of. */

namespace Pushahead;

/** The posts that are being saved, as they were. A transition tells only the old status. */
function posts_before(): \ArrayObject
{
    static $posts;
    return $posts ??= new \ArrayObject();
}

/** Another plugin may save the post again before the first save's transition. */
function remember_post(int $post_id): void
{
    posts_before()[$post_id] ??= get_post($post_id);
}

/** A new post was not remembered, nor was one whose status alone has changed. */
function take_post_before(\WP_Post $post, string $old_status): \WP_Post
{
    $before = posts_before()[$post->ID] ?? new \WP_Post((object) (['post_status' => $old_status] + (array) $post));
    unset(posts_before()[$post->ID]);
    return $before;
}

/** WordPress reports a transition at every save, even if the status stays the same. */
function note_save(string $status, string $old_status, \WP_Post $post): void
{
    $before = take_post_before($post, $old_status);
    if (!connection() || !has_box($post->post_type) || $status === 'auto-draft') {
        return;
    }
    store_default_choice($post, $old_status);
    $row = find_row($post->ID);
    store_dates($post->ID, live_since($post, $before, $row), is_backdated($post, $before, $row));
    wants_push($post) ? hold_call($post->ID) : note_change($post->ID);
}

/** Pushahead never hears of a post that has never wanted a push. */
function note_change(int $post_id): void
{
    if (connection() && (find_row($post_id)->version ?? 0)) {
        hold_call($post_id);
    }
}

/** The call is held until the request ends, since categories and the image are saved after the post. */
function hold_call(int $post_id): void
{
    enqueue($post_id, time() + HOLD_SECONDS);
    held_posts()[$post_id] = $post_id;
    deliver_at_shutdown();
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
