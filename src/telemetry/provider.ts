import { defaultResource, detectResources, envDetector, resourceFromAttributes } from '@opentelemetry/resources';
import { BasicTracerProvider, BatchSpanProcessor, type SpanExporter } from '@opentelemetry/sdk-trace-base';
import type { Logger } from 'pino';

/** The SDK reads the variables for the endpoint, headers, sampler and queue by itself. Nothing is made global. */
export async function openProvider(env: NodeJS.ProcessEnv, log: Logger): Promise<BasicTracerProvider> {
  const resource = defaultResource()
    .merge(resourceFromAttributes({ 'service.name': 'rowgate' }))
    .merge(detectResources({ detectors: [envDetector] }));
  const exporter = reportingFailures(await openExporter(env), log);

  return new BasicTracerProvider({ resource, spanProcessors: [new BatchSpanProcessor(exporter)] });
}

async function openExporter(env: NodeJS.ProcessEnv): Promise<SpanExporter> {
  const endpoint = env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT || env.OTEL_EXPORTER_OTLP_ENDPOINT;
  // The SDK would send to its default address instead, and say nothing.
  if (endpoint && !(/^https?:\/\//i.test(endpoint) && URL.canParse(endpoint))) {
    throw new Error('The OTLP endpoint must be a URL that starts with http:// or https://.');
  }

  switch (env.OTEL_EXPORTER_OTLP_TRACES_PROTOCOL || env.OTEL_EXPORTER_OTLP_PROTOCOL || 'http/protobuf') {
    case 'http/protobuf':
      return new (await import('@opentelemetry/exporter-trace-otlp-proto')).OTLPTraceExporter();
    case 'http/json':
      return new (await import('@opentelemetry/exporter-trace-otlp-http')).OTLPTraceExporter();
    default:
      throw new Error('The OTLP protocol must be http/protobuf or http/json. A collector takes both on port 4318.');
  }
}

/** The SDK drops spans in silence. Only an error's code is logged, since its text may quote the endpoint. */
function reportingFailures(exporter: SpanExporter, log: Logger): SpanExporter {
  let wasFailing = false;

  return {
    shutdown: () => exporter.shutdown(),
    export(spans, done) {
      exporter.export(spans, (result) => {
        const isFailing = result.code !== 0;
        const code = (result.error as NodeJS.ErrnoException | undefined)?.code;
        if (isFailing && !wasFailing) log.warn({ code }, 'Spans are being lost: the collector does not take them');

        wasFailing = isFailing;
        done(result);
      });
    },
  };
}
