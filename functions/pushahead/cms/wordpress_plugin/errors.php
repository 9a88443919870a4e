<?php
/** The last thing that went wrong, for the settings page. */

namespace Pushahead;

function note_error(string $message): void
{
    update_option('pushahead_error', ['at' => time(), 'message' => $message], false);
}

function last_error(): ?array
{
    return get_option('pushahead_error') ?: null;
}
