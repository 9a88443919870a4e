<?php
/** Settings, Pushahead. */

namespace Pushahead;

const CAPABILITY = 'manage_options';
const MOST_CALLS_SHOWN = 20;

function settings_url(): string
{
    return admin_url('options-general.php?page=pushahead');
}

function add_settings_page(): void
{
    add_options_page('Pushahead', 'Pushahead', CAPABILITY, 'pushahead', 'Pushahead\show_settings_page');
}

function link_to_settings(array $links): array
{
    return array_merge(['<a href="' . esc_url(settings_url()) . '">Settings</a>'], $links);
}

function warn_if_copy(): void
{
    if (is_copy() && current_user_can(CAPABILITY)) {
        echo '<div class="notice notice-warning"><p>' . esc_html(COPY_WARNING) . '</p></div>';
    }
}

function save_settings(): void
{
    handle_form('pushahead_save', function () {
        $url = pasted('url');
        if ($url === '') {
            disconnect();
            unschedule_retries();
            return 'Disconnected. Pushes that are already booked will still go, unless you cancel them in Pushahead.';
        }
        if (!preg_match('~^https?://[^\s/]+/\S+$~i', $url)) {
            throw new \RuntimeException("Not saved. Paste the hook's whole URL, which starts with https://.");
        }
        $secret = pasted('secret');
        if ($secret === '' && !has_usable_secret()) {
            throw new \RuntimeException("Not saved. Paste the hook's secret too.");
        }
        create_queue();
        warn_if_hook_changes($url);
        connect($url, $secret === '' ? connection()['secret'] : $secret);
        send_what_is_waiting();
        return 'Saved.';
    });
}

/** A hook knows only the pushes that were booked under its own name. */
function warn_if_hook_changes(string $url): void
{
    if ($url !== (connection()['url'] ?? '') && ($count = count_current_posts())) {
        $warning = "Posts that may be pushed twice, if this hook's name is not the last one's: $count. "
            . "Cancel the old hook's waiting pushes in Pushahead, and then save each scheduled post again. "
            . 'If you edit a post that was pushed in the last day, untick its box.';
        add_settings_error('pushahead', 'pushahead-hook', esc_html($warning), 'warning');
    }
}

function test_connection(): void
{
    handle_form('pushahead_test', function () {
        call_hook(['ping' => true]);
        send_what_is_waiting();
        return 'The connection works.';
    });
}

/** Runs the action for an admin, and goes back to the page with what it returned or threw. */
function handle_form(string $name, callable $action): void
{
    if (!current_user_can(CAPABILITY)) {
        wp_die('Only an administrator can change these settings.', 403);
    }
    check_admin_referer($name);
    try {
        add_settings_error('pushahead', 'pushahead', esc_html($action()), 'success');
    } catch (\Throwable $error) {
        add_settings_error('pushahead', 'pushahead', esc_html($error->getMessage()));
    }
    set_transient('settings_errors', get_settings_errors(), 30);
    wp_safe_redirect(add_query_arg('settings-updated', 'true', settings_url()));
}

/** Without the spaces, some of them invisible, that copying picks up. */
function pasted(string $field): string
{
    $value = is_string($_POST[$field] ?? null) ? wp_unslash($_POST[$field]) : '';
    return (string) preg_replace('~^[\s\p{Z}\p{Cf}]+|[\s\p{Z}\p{Cf}]+$~u', '', $value);
}

function has_usable_secret(): bool
{
    return connection() && !is_copy();
}

function send_what_is_waiting(): void
{
    retry_all_now();
    deliver_at_shutdown();
}

function show_settings_page(): void
{
    ?>
    <div class="wrap">
        <h1>Pushahead</h1>
        <p>Make a WordPress hook in Pushahead's console, and paste its URL and secret here.</p>
        <form method="post" action="<?php echo esc_url(admin_url('admin-post.php?action=pushahead_save')); ?>">
            <?php wp_nonce_field('pushahead_save'); ?>
            <table class="form-table" role="presentation">
                <tr>
                    <th><label for="pushahead-url">URL</label></th>
                    <td>
                        <input id="pushahead-url" name="url" type="text" inputmode="url" class="large-text code"
                            value="<?php echo esc_attr(connection()['url'] ?? ''); ?>">
                        <p class="description">Clear it to disconnect.</p>
                    </td>
                </tr>
                <tr>
                    <th><label for="pushahead-secret">Secret</label></th>
                    <td>
                        <input id="pushahead-secret" name="secret" type="password" class="regular-text"
                            autocomplete="new-password">
                        <?php if (has_usable_secret()) : ?>
                            <p class="description">A secret is saved. Leave this empty to keep it.</p>
                        <?php endif; ?>
                    </td>
                </tr>
            </table>
            <?php submit_button('Save'); ?>
        </form>
        <?php if (connection()) : ?>
            <form method="post" action="<?php echo esc_url(admin_url('admin-post.php?action=pushahead_test')); ?>">
                <?php wp_nonce_field('pushahead_test'); ?>
                <?php submit_button('Test the connection', 'secondary', 'test'); ?>
            </form>
            <?php show_waiting_calls(); ?>
            <?php show_last_error(); ?>
        <?php endif; ?>
    </div>
    <?php
}

function show_waiting_calls(): void
{
    try {
        $calls = waiting_calls();
    } catch (\RuntimeException $error) {
        echo '<p>' . esc_html($error->getMessage()) . ' Press Save to repair it.</p>';
        return;
    }
    $summary = $calls ? 'Changes that Pushahead has yet to take: ' . count($calls) : 'Nothing is waiting.';
    echo "<h2>Waiting</h2><p>$summary</p><ul>";
    foreach (array_slice($calls, 0, MOST_CALLS_SHOWN) as $call) {
        $post = get_post((int) $call->post_id);
        $name = $post ? plain_text($post->post_title) : "Deleted post $call->post_id";
        echo '<li>' . esc_html("$name (tries: $call->tries, next: " . local_time($call->due_at) . ')') . '</li>';
    }
    echo '</ul>';
}

function show_last_error(): void
{
    if ($error = last_error()) {
        echo '<h2>Last error</h2><p>' . esc_html(local_time($error['at']) . ': ' . $error['message']) . '</p>';
    }
}

function local_time(int $time): string
{
    return wp_date('Y-m-d H:i:s', $time);
}
