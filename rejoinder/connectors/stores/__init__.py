"""Reading reviews from Google Play and the App Store, and replying there."""
