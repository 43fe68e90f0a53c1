import { useState, useSyncExternalStore } from 'react';
import type { FileEntry, SchemaKind } from '../../../designer/protocol.js';
import { linkTo } from '../../shell/location.js';
import { drafts, onDraftChange } from '../draft.js';
import { NewFile } from './new-file.js';

/** In the order in which they are listed. */
const TITLES: Readonly<Record<SchemaKind, string>> = {
  type: 'Types',
  workflow: 'Workflows',
  steps: 'Shared steps',
  check: 'Checks',
  test: 'Tests',
  settings: 'Settings',
};

interface FileListProps {
  readonly files: readonly FileEntry[];
  readonly current: string | undefined;
  readonly isWritable: boolean;
}

export function FileList({ files, current, isWritable }: FileListProps) {
  const [filter, setFilter] = useState('');
  const shown = files.filter(({ name, path }) => `${name} ${path}`.toLowerCase().includes(filter.toLowerCase()));

  return (
    <nav className="files" aria-label="Files">
      <div className="actions">
        <input
          type="search"
          aria-label="Find a file"
          placeholder="Find"
          value={filter}
          onChange={({ target }) => setFilter(target.value)}
        />
        {isWritable && <NewFile>New</NewFile>}
      </div>
      {Object.entries(TITLES).map(([kind, title]) => {
        const ofKind = shown.filter((file) => file.kind === kind);
        return (
          ofKind.length > 0 && (
            <div key={kind}>
              <h2>{title}</h2>
              {ofKind.map((file) => (
                <FileLink key={file.path} file={file} isCurrent={file.path === current} />
              ))}
            </div>
          )
        );
      })}
    </nav>
  );
}

function FileLink({ file: { path, name, problemCount }, isCurrent }: { file: FileEntry; isCurrent: boolean }) {
  const isChanged = useSyncExternalStore(onDraftChange, () => drafts.get(path)?.state.isChanged);

  return (
    <a href={linkTo('designer', { file: path })} title={path} aria-current={isCurrent ? 'page' : undefined}>
      <span className="grow clipped">{name}</span>
      {isChanged && <span className="badge busy">unsaved</span>}
      {problemCount > 0 && (
        <span className="badge bad" title="Problems">
          {problemCount}
        </span>
      )}
    </a>
  );
}
