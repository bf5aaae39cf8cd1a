"""Kafka and the webhook."""

from rejoinder.settings.section import Section


class KafkaSettings(Section):
    pass


class WebhookSettings(Section):
    pass
