"""Peers that several benchmarks measure against."""

from opentelemetry.exporter.otlp.json.file.trace_exporter import FileSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor


def otel_provider(path):
    """The OpenTelemetry SDK with its batch processor and its OTLP JSON file exporter."""
    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(FileSpanExporter(path)))
    return provider
