"""The reservation and its states, with the chunks that hold its recipients and the shards that track them."""
