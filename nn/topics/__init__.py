"""From an app's reviews to its topics, by way of Twitter-LDA."""
