-- Only the accounts and contracts have a key. Nothing else stops a message from being applied twice.
create table accounts (
  id integer primary key,
  balance numeric(14, 2) not null,
  changes integer not null default 0,
  changed_at timestamptz
);

create table contracts (id integer primary key, last_reference text);

create table movements (
  id bigserial,
  reference text not null,
  amount numeric(12, 2) not null check (amount > 0),
  -- For an instalment, the one that its contract had last seen.
  previous text
);

create table holds (reference text not null);

create table invoices (number integer not null, paid numeric(14, 2) not null);
create index on invoices (number);

-- Each change of an account is stamped, and audited.
create table account_audit (account integer not null, change integer not null, before numeric, after numeric);

create function stamp() returns trigger language plpgsql as $$
begin
  new.changes := old.changes + 1;
  new.changed_at := now();
  return new;
end $$;

create function audit() returns trigger language plpgsql as $$
begin
  insert into account_audit values (new.id, new.changes, old.balance, new.balance);
  return null;
end $$;

create trigger stamp before update on accounts for each row execute function stamp();
create trigger audit after update on accounts for each row execute function audit();

-- A refund's movement is written by dynamic SQL, which Rowgate cannot read.
create table refunds (reference text not null, amount numeric(12, 2) not null);

create function book() returns trigger language plpgsql as $$
begin
  execute format('insert into %I (reference, amount) values ($1, $2)', tg_argv[0]) using new.reference, new.amount;
  return null;
end $$;

create trigger book after insert on refunds for each row execute function book('movements');

-- What the application beside the workers has moved.
create table adjustments (id integer not null, payer integer not null, payee integer not null, cents integer not null);
