<?php
/** Makes the queued calls, in a process that nobody is waiting for. */

namespace Pushahead;

const RETRY_EVENT = 'pushahead_retry';
const POLL_MICROSECONDS = 200000;

/** The posts that this request has changed. */
function held_posts(): \ArrayObject
{
    static $ids;
    return $ids ??= new \ArrayObject();
}

/** Even in WP-Cron, so that its other events, such as publishing a scheduled post, don't wait for Pushahead. */
function deliver_at_shutdown(): void
{
    static $is_arranged = false;
    if (!$is_arranged) {
        $is_arranged = true;
        on('shutdown', 'release_and_deliver', PHP_INT_MAX);
    }
}

function release_and_deliver(): void
{
    foreach (held_posts() as $post_id) {
        enqueue($post_id, time());
    }
    deliver_in_background();
}

/** WP-Cron is too late for a first try: it needs a visitor, and a cancel has only a minute to beat its push. */
function deliver_in_background(): void
{
    if (finish_response() || wp_doing_cron()) {
        deliver();
        return;
    }
    wp_remote_post(admin_url('admin-ajax.php?action=pushahead_deliver'), [
        'blocking' => false,
        'timeout' => 1,
        'sslverify' => apply_filters('https_local_ssl_verify', false),
    ]);
}

/** Lets the browser go while PHP carries on. Apache's mod_php and the command line can't. */
function finish_response(): bool
{
    foreach (['fastcgi_finish_request', 'litespeed_finish_request'] as $finish) {
        if (function_exists($finish)) {
            ignore_user_abort(true);
            if (function_exists('session_write_close')) {
                session_write_close(); // Another plugin's session would block the editor's next request.
            }
            $finish();
            return true;
        }
    }
    return false;
}

/** Like wp-cron.php, this is open to anyone, since it does only what is due. */
function deliver_for_loopback(): void
{
    ignore_user_abort(true);
    status_header(204);
    header('Connection: close');
    wp_ob_end_flush_all();
    flush();
    finish_response();
    deliver();
    exit;
}

/** One process at a time, so that an outage can't use up the site's PHP workers. */
function deliver(): void
{
    $started_at = time();
    wp_set_current_user(0); // A push shows what any reader may see.
    // The outer loop catches a call that was queued just before the lock was freed.
    while (can_deliver() && next_call($started_at) && lock_queue()) {
        try {
            while (($call = next_call($started_at)) && can_deliver()) {
                $call->due_at <= time() ? try_call($call) : usleep(POLL_MICROSECONDS);
            }
        } finally {
            unlock_queue();
        }
    }
}

/** Other requests change posts and settings while this one runs, so it drops what it has cached. */
function can_deliver(): bool
{
    if (wp_cache_supports('flush_runtime')) {
        wp_cache_flush_runtime();
    }
    return connection() && !is_copy();
}

function try_call(object $call): void
{
    back_off($call); // Beforehand, so that a post that crashes PHP can't block the others.
    // For an object cache that `can_deliver` can't flush.
    wp_cache_delete($call->post_id, 'posts');
    wp_cache_delete($call->post_id, 'post_meta');
    try {
        $answer = call_hook(body_of($call));
    } catch (\Throwable $error) {
        note_error($error->getMessage());
        return;
    }
    note_answer($call, $answer['action'], $answer['detail'] ?? $answer['action']);
    settle($call);
}

/** An answer says which save it was for, since the plugin doesn't hear what becomes of the push afterwards. */
function note_answer(object $call, string $action, string $detail): void
{
    $as_of = 'As of the save at ' . local_time((int) ($call->version / 1000));
    if ($action === 'failed') {
        $detail = "Pushahead could not book the push. $detail";
        note_error($detail);
    } elseif ($action !== 'unchanged' || !$call->outcome) {
        store_outcome($call->post_id, "$as_of: $detail");
    }
    store_failure($call->post_id, $action === 'failed' ? "$as_of: $detail" : '');
}

function add_retry_schedule(array $schedules): array
{
    return $schedules + [RETRY_EVENT => ['interval' => MINUTE_IN_SECONDS, 'display' => 'Every minute']];
}

/** A recurring event, because WordPress can lose a single one when two requests schedule at once. */
function schedule_retries(): void
{
    if (!wp_next_scheduled(RETRY_EVENT)) {
        wp_schedule_event(time(), RETRY_EVENT, RETRY_EVENT);
    }
}

function unschedule_retries(): void
{
    wp_clear_scheduled_hook(RETRY_EVENT);
}
