import type { ReactNode } from 'react';

interface TabsProps<Name extends string> {
  readonly label: string;
  /** Each with what stands beside its name, such as a count. */
  readonly tabs: readonly (readonly [Name, ReactNode?])[];
  readonly current: Name | undefined;
  readonly onChoose: (name: Name) => void;
  readonly children?: ReactNode;
}

export function Tabs<Name extends string>({ label, tabs, current, onChoose, children }: TabsProps<Name>) {
  return (
    <nav className="tabs" aria-label={label}>
      {tabs.map(([name, badge]) => (
        <button key={name} type="button" aria-current={name === current} onClick={() => onChoose(name)}>
          {name} {badge}
        </button>
      ))}
      {children}
    </nav>
  );
}
