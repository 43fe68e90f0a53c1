import type { Logger } from 'pino';
import type { Tracing } from './tracing.js';

/** Undefined unless OpenTelemetry's variables ask for spans. Its SDK is not loaded until they do. */
export async function openTracing(env: NodeJS.ProcessEnv, broker: string, log: Logger): Promise<Tracing | undefined> {
  const hasEndpoint = Boolean(env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT || env.OTEL_EXPORTER_OTLP_ENDPOINT);
  const exporter = env.OTEL_TRACES_EXPORTER?.trim().toLowerCase() || (hasEndpoint ? 'otlp' : 'none');
  if (exporter === 'none' || env.OTEL_SDK_DISABLED?.trim().toLowerCase() === 'true') return undefined;

  // The variables may be meant for the application that the worker runs in, so one that does not suit stops nothing.
  try {
    if (exporter !== 'otlp') throw new Error('OTEL_TRACES_EXPORTER must be otlp or none.');

    const [{ openProvider }, { Tracing }] = await Promise.all([import('./provider.js'), import('./tracing.js')]);
    return new Tracing(await openProvider(env, log), broker);
  } catch (error) {
    log.error({ reason: (error as Error).message }, 'Tracing is off');
    return undefined;
  }
}
