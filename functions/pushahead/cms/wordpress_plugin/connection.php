<?php
/** Where the hook is, and how to call it. */

namespace Pushahead;

const TIMEOUT_SECONDS = 10; // Enough for a cold start.
const COPY_WARNING = 'This site has moved, or is a copy of the one that was connected, so it sends no pushes. '
    . 'If it should, enter the secret again in Settings, Pushahead.';

/** Has `url`, `secret` and `site`. */
function connection(): ?array
{
    return get_option('pushahead_connection') ?: null;
}

function connect(string $url, string $secret): void
{
    update_option('pushahead_connection', ['url' => $url, 'secret' => $secret, 'site' => site_fingerprint()]);
}

function disconnect(): void
{
    delete_option('pushahead_connection');
}

/** A hash, because the tools that copy a site also replace its address all through the database. */
function site_fingerprint(): string
{
    $address = preg_replace('~^https?://~', '', untrailingslashit(configured_home()));
    return hash('sha256', wp_get_environment_type() . ' ' . $address);
}

/** Not `get_option`, which a language plugin may filter to suit each request. */
function configured_home(): string
{
    global $wpdb;
    return defined('WP_HOME') && !is_multisite()
        ? WP_HOME
        : (string) $wpdb->get_var("SELECT option_value FROM $wpdb->options WHERE option_name = 'home'");
}

/** A staging copy has the real site's secret, and must not push to its readers. */
function is_copy(): bool
{
    return connection() && connection()['site'] !== site_fingerprint();
}

/** Returns the hook's answer, or throws with words for an admin. */
function call_hook(array $body): array
{
    if (is_copy()) {
        throw new \RuntimeException(COPY_WARNING);
    }
    $json = wp_json_encode($body);
    $reply = wp_remote_post(connection()['url'], [
        'body' => $json,
        'headers' => [
            'Content-Type' => 'application/json',
            'X-Pushahead-Signature' => 'sha256=' . hash_hmac('sha256', $json, connection()['secret']),
        ],
        'timeout' => TIMEOUT_SECONDS,
        'redirection' => 0,
        'reject_unsafe_urls' => is_multisite(), // There, a site's admin is not trusted with the server's network.
    ]);
    if (is_wp_error($reply)) {
        throw new \RuntimeException('Pushahead could not be reached: ' . $reply->get_error_message());
    }
    $status = (int) wp_remote_retrieve_response_code($reply);
    $answer = json_decode(wp_remote_retrieve_body($reply), true);
    if ($status !== 200 || !is_string($answer['action'] ?? null)) {
        throw new \RuntimeException(explain_status($status));
    }
    return $answer;
}

function explain_status(int $status): string
{
    if ($status === 401) {
        return "Pushahead refused the call (401). Check that the secret and the URL are the hook's.";
    }
    if ($status === 404) {
        return 'Pushahead has no hook at this URL (404).';
    }
    if ($status === 429 || $status >= 500) {
        return "Pushahead is unavailable ($status).";
    }
    return "The answer ($status) did not come from a Pushahead hook. Check the URL.";
}
