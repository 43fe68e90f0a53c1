-- The tables of a small coffee shop. `rowgate dev` applies this file; `rowgate worker` never does.

create table products (
  sku text primary key,
  name text not null,
  price numeric(10, 2) not null check (price >= 0),
  changed_at timestamptz not null
);

create table customers (
  id bigint generated always as identity primary key,
  email text not null unique,
  name text
);

create table orders (
  id bigint generated always as identity primary key,
  order_no text not null unique,
  customer_id bigint not null references customers,
  placed_at timestamptz not null,
  total numeric(12, 2) not null default 0,
  paid numeric(12, 2) not null default 0
);

create table order_lines (
  order_id bigint not null references orders,
  position integer not null,
  sku text not null references products,
  quantity integer not null constraint quantity_is_positive check (quantity > 0),
  amount numeric(12, 2) not null,
  primary key (order_id, position)
);

create table exchange_rates (
  currency char(3) primary key,
  euros numeric(12, 6) not null
);

create table payments (
  reference text primary key,
  order_id bigint not null references orders,
  amount numeric(12, 2) not null,
  currency char(3) not null,
  euros numeric(12, 2) not null
);

create table shipments (
  order_no text primary key references orders (order_no),
  requested_on date not null
);

insert into exchange_rates values ('EUR', 1);

create table departments (
  code text primary key,
  name text not null
);

create table employees (
  employee_no integer primary key,
  first_name text,
  last_name text,
  email text,
  department text,
  hired_on date,
  salary numeric(10, 2)
);

insert into departments values ('BAR', 'Coffee bar'), ('ROAST', 'Roastery');

create table daily_sales (
  day date primary key,
  orders integer not null,
  total numeric(12, 2) not null
);

create table reminders (
  order_no text primary key references orders (order_no),
  owed numeric(12, 2) not null,
  made_on date not null default current_date
);

create table job_log (
  logged_at timestamptz not null default now(),
  job text not null,
  note text
);
