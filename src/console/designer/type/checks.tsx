import { CHECK_KINDS } from '../../../definition/check.js';
import { freeName, listAt } from '../../../designer/paths.js';
import { useDesign } from '../design.js';
import { AnchorNote, Chip, Findings, focusNext, useValue } from '../forms/inputs.js';
import { descriptionOf, emptyValueOf, titleOf } from '../forms/schema.js';
import { SchemaForm } from '../forms/schema-form.js';
import { IconButton } from '../icons.js';
import { asMapping } from '../paths.js';

/** The checks of a type or of a table. */
export function Checks() {
  const { yaml, schema, edit } = useDesign();
  const { isFixed } = useValue({ at: ['checks'] });
  const checks = listAt(yaml.data, ['checks']).map(asMapping);
  const next = ['checks', checks.length];

  function add(kind: string): void {
    const name = freeName(
      kind,
      checks.map((check) => String(check.name)),
    );
    focusNext([...next, kind]);
    edit({ kind: 'insert', at: next, value: { name, [kind]: emptyValueOf(schema, [...next, kind]) } });
  }

  return (
    <>
      <p className="muted">{descriptionOf(schema, ['checks'])}</p>
      <AnchorNote at={['checks']} />
      {[...checks.entries()].map(([index, check]) => {
        const at = ['checks', index];
        const kind = CHECK_KINDS.find((each) => each in check);
        const always = kind === 'references' ? [kind, 'match'] : kind ? [kind] : [];
        const except = kind ? [...CHECK_KINDS, 'match'].filter((key) => !always.includes(key) && !(key in check)) : [];

        return (
          <div key={index} className="element">
            <div className="group">
              <SchemaForm at={at} except={except} always={['name', ...always]} />
              <Findings at={at} />
            </div>
            {!isFixed && (
              <IconButton
                icon="delete"
                label={`Remove the check ${check.name}`}
                onClick={() => edit({ kind: 'remove', at })}
              />
            )}
          </div>
        );
      })}
      {!isFixed && (
        <div className="chips">
          {CHECK_KINDS.map((kind) => (
            <Chip
              key={kind}
              label={titleOf(kind)}
              title={descriptionOf(schema, [...next, kind])}
              onClick={() => add(kind)}
            />
          ))}
        </div>
      )}
    </>
  );
}

/** A file of static checks. */
export function StaticCheckPanel() {
  return (
    <div className="form">
      <SchemaForm at={[]} except={['checks']} />
      <Checks />
    </div>
  );
}
