<?php
/**
 * The "Send a push" box. In both editors the choice is stored before the post's transition, so it can't come too late.
 *
 * The block editor would send a meta box in a second request, after publishing. So it gets editor.js,
 * which puts the choice in the first.
 */

namespace Pushahead;

/** What became of the push, as of Pushahead's last answer. */
function push_status(\WP_Post $post): string
{
    if (is_copy()) {
        return COPY_WARNING;
    }
    try {
        $row = find_row($post->ID);
    } catch (\RuntimeException $error) {
        return $error->getMessage();
    }
    if ($row && $row->due_at) {
        return $row->tries > 1 ? 'Pushahead has not taken the last change yet. Trying again.' : 'Telling Pushahead…';
    }
    if ($post->post_password !== '' || $post->post_status === 'private') {
        return 'A private or password-protected post gets no push.';
    }
    return $row ? (string) ($row->failure ?: $row->outcome) : '';
}

function add_classic_box(string $type): void
{
    if (has_box($type)) {
        $classic_only = ['__back_compat_meta_box' => true];
        add_meta_box('pushahead', 'Pushahead', 'Pushahead\show_classic_box', $type, 'side', 'high', $classic_only);
    }
}

function show_classic_box(\WP_Post $post): void
{
    wp_nonce_field("pushahead_box_$post->ID", 'pushahead_nonce', false);
    ?>
    <label>
        <input type="checkbox" name="pushahead_send" value="1" <?php checked(is_ticked($post)); ?>> Send a push
    </label>
    <p class="description"><?php echo esc_html(push_status($post)); ?></p>
    <?php
}

/** A save without the box, such as a quick edit, has no nonce and leaves the choice alone. */
function save_classic_box(int $post_id): void
{
    $nonce = $_POST['pushahead_nonce'] ?? null;
    $has_box = is_string($nonce) && wp_verify_nonce($nonce, "pushahead_box_$post_id");
    if ($has_box && current_user_can('edit_post', $post_id)) {
        store_choice($post_id, isset($_POST['pushahead_send']));
    }
}

function add_block_editor_box(): void
{
    $screen = get_current_screen();
    if ($screen && $screen->base === 'post' && has_box($screen->post_type)) {
        $needs = ['wp-api-fetch', 'wp-components', 'wp-data', 'wp-edit-post', 'wp-editor', 'wp-element', 'wp-plugins'];
        $version = md5_file(__DIR__ . '/editor.js');
        wp_enqueue_script('pushahead', plugins_url('editor.js', __FILE__), $needs, $version, true);
    }
}

/** Only those who may edit a post can see these. */
function add_rest_fields(): void
{
    $types = array_filter(get_post_types(['show_in_rest' => true]), 'Pushahead\has_box');
    $getter = fn (callable $read) => fn (array $item, $name, $request) =>
        $request['context'] === 'edit' && ($post = get_post($item['id'] ?? null)) ? $read($post) : null;
    register_rest_field($types, 'pushahead_send', [
        'get_callback' => $getter('Pushahead\is_ticked'),
        'schema' => ['type' => 'boolean', 'context' => ['edit']],
    ]);
    register_rest_field($types, 'pushahead_status', [
        'get_callback' => $getter('Pushahead\push_status'),
        'schema' => ['type' => 'string', 'context' => ['edit'], 'readonly' => true],
    ]);
    foreach ($types as $type) {
        on("rest_pre_insert_$type", 'save_rest_choice');
    }
}

/** A field's own `update_callback` would run after the post is published. */
function save_rest_choice($post, \WP_REST_Request $request)
{
    if (!isset($request['pushahead_send'])) {
        return $post;
    }
    $is_ticked = rest_sanitize_boolean($request['pushahead_send']);
    if ($post instanceof \stdClass) {
        $post->meta_input[CHOICE_KEY] = $is_ticked ? '1' : '0';
    }
    // Another plugin may refuse the save. That drops a tick, but must not leave an unwanted push booked.
    if (!$is_ticked && !empty($request['id'])) {
        store_choice((int) $request['id'], false);
    }
    return $post;
}
