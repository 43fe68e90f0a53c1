import { compileTemplate, constant } from '../../formula/compile.js';
import type { Formula } from '../../formula/formula.js';
import type { Names } from '../../formula/names.js';
import { ValueError } from '../../values/value.js';
import type { BuildContext } from '../build-context.js';
import { connectionAt } from '../connection.js';
import type { Place } from '../document/place.js';
import { namedAt, valueAt } from '../formula-at.js';
import { reporting } from '../reporting.js';
import { headerName } from '../schema/connection-schema.js';
import type { StepSpec } from '../schema/step-schema.js';
import type { HttpStep, Named, StepOperation } from '../step.js';

/** They belong to the link, and one of them would choose another host. */
const OWN_HEADERS = /^(host|connection|content-length|transfer-encoding|keep-alive|upgrade|expect)$/i;
const DOT_SEGMENT = /(^|\/)\.\.?(\/|$)/;
const EMPTY_SEGMENT = /^$|\/\/|\/$/;

export function buildHttp(
  name: string,
  spec: StepSpec,
  place: Place,
  names: Names,
  { settings }: BuildContext,
): StepOperation<HttpStep> | undefined {
  const connection = connectionAt('http', name, settings.connections, place.at('http'));
  const { method = spec.body ? 'POST' : 'GET' } = spec;

  if (spec.body && method === 'GET') place.at('body').reportKey('A GET has no body. Use "query", or another "method".');
  if (spec.before && !spec.body) place.at('before').reportKey('The hook is given the "body", and this step has none.');

  const request = {
    method,
    path: pathAt(spec.path, place.at('path'), names),
    query: namedAt(valueAt, spec.query, place.at('query'), names),
    headers: headersAt(spec.headers, place.at('headers'), names),
    body: spec.body && namedAt(valueAt, spec.body, place.at('body'), names),
  };
  return connection && { kind: 'http', connection, isDelivery: false, ...request };
}

export function headersAt(specs: StepSpec['headers'], place: Place, names: Names): Named[] {
  for (const [name, , at] of place.entries(specs)) {
    if (OWN_HEADERS.test(name) || !headerName.safeParse(name).success) at.reportKey('A step cannot send this header.');
  }
  return namedAt(valueAt, specs, place, names);
}

/** Gives the path percent-encoded. No value can lead it to another resource, such as the list that holds the one meant. */
export function pathAt(text = '', place: Place, names: Names): Formula<string> {
  if (/^\w+:\/\//.test(text)) place.report("Write only the path. It is added to the connection's URL.");
  if (text.includes('${')) place.report('A path cannot read the environment. The connection\'s "url" can.');

  const template = reporting(place, () => compileTemplate(text, names, 'url')) ?? constant('');
  const hasEmptySegment = EMPTY_SEGMENT.test(text.split('?')[0] as string);

  return {
    ...template,
    evaluate(scope) {
      const path = template.evaluate(scope);
      const [segments = ''] = path.split('?', 1);
      if (!DOT_SEGMENT.test(segments) && (hasEmptySegment || !EMPTY_SEGMENT.test(segments))) return path;
      throw new ValueError(`A part of the path ${text} is empty, "." or "..".`);
    },
  };
}
