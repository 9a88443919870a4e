<?php
/**
 * Plugin Name: Pushahead
 * Description: Sends a push notification through your own Pushahead when a post is published.
 * Version: 1.0.0
 * Requires at least: 6.1
 * Requires PHP: 7.4
 * Update URI: false
 */

namespace Pushahead;

defined('ABSPATH') || exit;

require __DIR__ . '/body.php';
require __DIR__ . '/box.php';
require __DIR__ . '/choice.php';
require __DIR__ . '/connection.php';
require __DIR__ . '/dates.php';
require __DIR__ . '/delivery.php';
require __DIR__ . '/errors.php';
require __DIR__ . '/queue.php';
require __DIR__ . '/saves.php';
require __DIR__ . '/settings-page.php';

/** Adds an action or a filter. If it throws, WordPress carries on as if it had not been there. */
function on(string $hook, string $function, int $priority = 10): void
{
    $guarded = function (...$arguments) use ($function) {
        try {
            return (__NAMESPACE__ . '\\' . $function)(...$arguments);
        } catch (\Throwable $error) {
            note_error($error->getMessage());
            return $arguments[0] ?? null;
        }
    };
    add_filter($hook, $guarded, $priority, 3);
}

on('admin_menu', 'add_settings_page');
on('admin_post_pushahead_save', 'save_settings');
on('admin_post_pushahead_test', 'test_connection');
on('plugin_action_links_' . plugin_basename(__FILE__), 'link_to_settings');
on('deactivate_' . plugin_basename(__FILE__), 'unschedule_retries');

if (connection()) {
    on('admin_notices', 'warn_if_copy');

    on('add_meta_boxes', 'add_classic_box');
    on('pre_post_update', 'save_classic_box');
    on('enqueue_block_editor_assets', 'add_block_editor_box');
    on('rest_api_init', 'add_rest_fields');

    // First, so that another plugin's failure can't hide a save from us.
    on('pre_post_update', 'remember_post', PHP_INT_MIN);
    on('transition_post_status', 'note_save', PHP_INT_MIN);
    on('deleted_post', 'note_change', PHP_INT_MIN);
    on('posts_results', 'publish_if_overdue');

    on('cron_schedules', 'add_retry_schedule');
    on('init', 'schedule_retries');
    on(RETRY_EVENT, 'deliver_at_shutdown');
    on('wp_ajax_nopriv_pushahead_deliver', 'deliver_for_loopback');
}
