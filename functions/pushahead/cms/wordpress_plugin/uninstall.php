<?php
/** Removes all that the plugin has stored. WordPress runs this without loading the plugin. */

defined('WP_UNINSTALL_PLUGIN') || exit;

$remove_data = function () {
    global $wpdb;
    $wpdb->query("DROP TABLE IF EXISTS {$wpdb->prefix}pushahead_posts");
    delete_option('pushahead_connection');
    delete_option('pushahead_error');
    delete_post_meta_by_key('_pushahead_send');
    wp_clear_scheduled_hook('pushahead_retry');
};

if (is_multisite()) {
    foreach (get_sites(['fields' => 'ids', 'number' => 0]) as $site_id) {
        switch_to_blog($site_id);
        $remove_data();
        restore_current_blog();
    }
} else {
    $remove_data();
}
