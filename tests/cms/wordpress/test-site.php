<?php
/** Keeps the test's site to itself, and runs the other plugins that a test adds. */

add_filter('pre_wp_mail', '__return_false');
foreach (['_maybe_update_core', '_maybe_update_plugins', '_maybe_update_themes'] as $update_check) {
    remove_action('admin_init', $update_check);
}
add_filter('use_block_editor_for_post', fn ($use) => $use && !isset($_GET['classic']));

eval(file_get_contents(dirname(ABSPATH) . '/other-plugins'));
