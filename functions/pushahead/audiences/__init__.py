"""Who a push goes to: lists, uploads, segments and follow-ups."""
