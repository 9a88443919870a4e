<?php
/**
 * A row for each post that has been saved. It waits while Pushahead has yet to hear of the last save.
 *
 * It is a table because an option would lose one of two saves at once, and post meta is deleted or copied
 * with its post. A row holds no text: each try reads the post afresh.
 */

namespace Pushahead;

const HOLD_SECONDS = 30; // How long a call waits for its save to end, in case that process was killed.
const QUICK_TRIES = 6; // These take half a minute, and don't depend on WP-Cron.
const LONGEST_BACKOFF_SECONDS = 300;

function table(): string
{
    return $GLOBALS['wpdb']->prefix . 'pushahead_posts';
}

/** Returns the rows, if there are any. An error is thrown, where WordPress might print it into a reply. */
function query(string $sql, ...$values): array
{
    global $wpdb;
    $sql = str_replace('{table}', table(), $sql);
    $was_suppressed = $wpdb->suppress_errors();
    $rows = $wpdb->get_results($values ? $wpdb->prepare($sql, $values) : $sql);
    $wpdb->suppress_errors($was_suppressed);
    if ($wpdb->last_error) {
        throw new \RuntimeException("The database failed: $wpdb->last_error");
    }
    return $rows;
}

/** Times are Unix times, and 0 for none. The version is 0 until the post wants a push. */
function create_queue(): void
{
    query("CREATE TABLE IF NOT EXISTS {table} (
        post_id BIGINT UNSIGNED PRIMARY KEY,
        version BIGINT NOT NULL DEFAULT 0,
        live_since BIGINT NOT NULL DEFAULT 0,
        is_backdated BOOL NOT NULL DEFAULT 0,
        due_at BIGINT NOT NULL DEFAULT 0,
        tries INT NOT NULL DEFAULT 0,
        outcome TEXT,
        failure TEXT,
        KEY (due_at)
    ) DEFAULT CHARACTER SET utf8mb4");
}

function find_row(int $post_id): ?object
{
    return query('SELECT * FROM {table} WHERE post_id = %d', $post_id)[0] ?? null;
}

function store_dates(int $post_id, int $live_since, bool $is_backdated): void
{
    query(
        'INSERT INTO {table} (post_id, live_since, is_backdated) VALUES (%d, %d, %d)
            ON DUPLICATE KEY UPDATE live_since = VALUES(live_since), is_backdated = VALUES(is_backdated)',
        $post_id,
        $live_since,
        $is_backdated
    );
}

/** The version follows the clock, so that it still grows after the database is restored from a backup. */
function enqueue(int $post_id, int $due_at): void
{
    query(
        'UPDATE {table} SET version = GREATEST(version + 1, %d * 1000 + %d), due_at = %d, tries = 0 WHERE post_id = %d',
        time(),
        fmod(microtime(true), 1) * 1000,
        $due_at,
        $post_id
    );
}

/**
 * The most urgent call that was due by this time or still has quick tries. It may not be due yet.
 *
 * Old articles go last and the latest save goes first, so that a bulk edit can't hold up a cancel.
 */
function next_call(int $due_by): ?object
{
    return query(
        'SELECT * FROM {table} WHERE due_at > 0 AND (due_at <= %d OR tries < %d)
            ORDER BY due_at > %d, live_since BETWEEN 1 AND %d, tries, version DESC LIMIT 1',
        $due_by,
        QUICK_TRIES,
        time(),
        time() - DAY_IN_SECONDS
    )[0] ?? null;
}

/** Like `settle`, this leaves alone a row that a later save has queued again. */
function back_off(object $call): void
{
    query(
        'UPDATE {table} SET tries = tries + 1, due_at = %d WHERE post_id = %d AND version = %s',
        time() + min(2 ** $call->tries, LONGEST_BACKOFF_SECONDS),
        $call->post_id,
        $call->version
    );
}

function settle(object $call): void
{
    query('UPDATE {table} SET due_at = 0 WHERE post_id = %d AND version = %s', $call->post_id, $call->version);
}

function store_outcome(int $post_id, string $outcome): void
{
    query('UPDATE {table} SET outcome = %s WHERE post_id = %d', $outcome, $post_id);
}

function store_failure(int $post_id, string $failure): void
{
    query('UPDATE {table} SET failure = %s WHERE post_id = %d', $failure, $post_id);
}

/** The posts that a hook has answered for, and that are scheduled or under a day old. */
function count_current_posts(): int
{
    return (int) query(
        "SELECT COUNT(*) AS posts FROM {table} JOIN {$GLOBALS['wpdb']->posts} ON ID = post_id
            WHERE outcome IS NOT NULL AND (post_status = 'future' OR live_since >= %d)",
        time() - DAY_IN_SECONDS
    )[0]->posts;
}

function retry_all_now(): void
{
    query('UPDATE {table} SET due_at = %d, tries = 0 WHERE due_at > 0', time());
}

function waiting_calls(): array
{
    return query('SELECT post_id, due_at, tries FROM {table} WHERE due_at > 0 ORDER BY due_at');
}

/** The database frees the lock if its holder dies. One that has no locks lets everyone in, which is safe too. */
function lock_queue(): bool
{
    global $wpdb;
    return $wpdb->get_var($wpdb->prepare('SELECT GET_LOCK(%s, 0)', lock_name())) !== '0';
}

function unlock_queue(): void
{
    global $wpdb;
    $wpdb->query($wpdb->prepare('SELECT RELEASE_LOCK(%s)', lock_name()));
}

/** Every site on a database server shares these names. */
function lock_name(): string
{
    return 'pushahead_' . md5(DB_NAME . '.' . table());
}
