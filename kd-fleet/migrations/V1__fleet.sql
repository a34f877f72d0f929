-- The tables are their owner's alone. A host's role reaches them only through the functions that
-- are granted at the end, and each of those starts by asking which host is calling.
--
-- No rule about records is here: the database orders changes, and decides who may add which kind.

create table pam_keystroke.settings (
    only_row boolean primary key default true check (only_row),
    keep_events interval not null default '400 days',
    keep_strangers_events interval not null default '30 days',
    daily_bytes_per_host bigint not null default 1 << 30,
    daily_strangers_per_host integer not null default 20000,
    -- Rises when an account begins or ceases to be guarded.
    roster bigint not null default 0
);
insert into pam_keystroke.settings default values;

create table pam_keystroke.hosts (
    name text primary key,
    -- Null once it has been removed.
    role name unique,
    -- The accounts that it may read. Null is all of them.
    users text[],
    added timestamptz not null default now(),
    -- Until then, or until it has joined, it may bring accounts that the fleet has never had.
    joining_until timestamptz,
    last_contact timestamptz,
    backlog bigint not null default 0,
    release text,
    -- How far its own feed has been copied. A restore takes this back too, so the rest comes again.
    feed_cursor text not null default '',
    today date,
    bytes_today bigint not null default 0,
    strangers_today integer not null default 0
) with (fillfactor = 50);

create table pam_keystroke.accounts (
    name text collate "C" primary key,
    -- Its last change.
    number bigint not null,
    id bigint not null,
    -- The first change that is still in the log.
    folded bigint not null default 1,
    guarded boolean not null default false,
    -- The host that had it before the fleet did.
    brought_by text,
    written xid8 not null default pg_current_xact_id()
);
create index on pam_keystroke.accounts (written);

create table pam_keystroke.changes (
    account text collate "C" not null,
    number bigint not null,
    id bigint not null,
    at timestamptz not null default now(),
    -- Null for an administrator.
    host text,
    -- The person whose secret the host showed.
    vouched text,
    events text not null,
    primary key (account, number)
);
-- Sealed samples do not compress.
alter table pam_keystroke.changes alter column events set storage external;

create table pam_keystroke.vouchers (
    account text collate "C" not null,
    person text not null,
    verifier text,
    until timestamptz
);
create index on pam_keystroke.vouchers (account);

create table pam_keystroke.feed (
    host text not null,
    id bigint not null,
    number bigint generated always as identity,
    time timestamptz not null,
    account text collate "C" not null,
    is_strangers boolean not null,
    entry text not null,
    written xid8 not null default pg_current_xact_id(),
    primary key (host, id)
);
create index on pam_keystroke.feed (time, number);
create index on pam_keystroke.feed (account, time, number);
create index on pam_keystroke.feed (written);
create index on pam_keystroke.feed (time) where is_strangers;

create function pam_keystroke.moment(microseconds bigint) returns timestamptz
language sql stable
return timestamptz 'epoch' + microseconds / 1000000 * interval '1 second'
    + microseconds % 1000000 * interval '1 microsecond';

-- The host that is calling. For an administrator, where that may be one, all of it is null.
create function pam_keystroke.caller(may_be_administrator boolean) returns pam_keystroke.hosts
language plpgsql stable set search_path = pam_keystroke, pg_temp as $$
declare
    me hosts;
begin
    select * into me from hosts where role = session_user;
    if not found and not (may_be_administrator and pg_has_role(session_user, current_user, 'member')) then
        raise invalid_authorization_specification using
            message = format('the role %s is not a host of this fleet', session_user);
    end if;
    return me;
end $$;

-- Counts what a host writes, so that it cannot fill the disk.
create function pam_keystroke.charge(host text, bytes bigint, strangers integer) returns pam_keystroke.hosts
language plpgsql set search_path = pam_keystroke, pg_temp as $$
declare
    me hosts;
    day constant date := (now() at time zone 'UTC')::date;
begin
    update hosts set
        last_contact = now(),
        today = day,
        bytes_today = bytes + case when today = day then bytes_today else 0 end,
        strangers_today = strangers + case when today = day then strangers_today else 0 end
    where name = host returning * into me;
    if me.bytes_today > (select daily_bytes_per_host from settings) then
        raise configuration_limit_exceeded using message = 'this host has written all that it may today';
    end if;
    return me;
end $$;

-- Whether any host may add this event. `Event::scope` says the same.
create function pam_keystroke.is_login(event jsonb) returns boolean
language sql immutable
return event ?| array['CodeUsed', 'InvitationUsed', 'AuthenticatorUsed', 'PasswordAccepted', 'Learned']
    or (event #> '{Tested,step}') ?| array['Count', 'Close', 'Admit', 'Open']
        and not (event #> '{Tested,step}') ? 'Unlock'
    or event #> '{Marked,settled}' = 'false'
    or (event #> '{Marked,counter}') ? 'Refusals';

-- The person whose secret a host must show to add this event, if there is one.
create function pam_keystroke.whose(event jsonb) returns text
language sql immutable
return coalesce(
    event #>> '{Began,who,person}',
    event #>> '{AuthenticatorSet,who,person}',
    event #>> '{CodesIssued,person}'
);

-- The verifier of the secret that `offer` shows. `Token::verifier` says the same.
create function pam_keystroke.verifier(offer jsonb) returns text
language sql stable
return left(encode(sha256(convert_to(offer #>> '{shown,1}', 'UTF8')), 'hex'), 32);

-- An invitation of format 1 has no verifier, so only the host that brought it is taken at its word.
create function pam_keystroke.takes(voucher pam_keystroke.vouchers, host text, offer jsonb) returns boolean
language sql stable
return coalesce((voucher).until > now(), true) and coalesce(
    (voucher).verifier = pam_keystroke.verifier(offer),
    (voucher).verifier is null
        and host = (select brought_by from pam_keystroke.accounts where name = (voucher).account),
    false
);

-- Replaces the vouchers of one person or, with null, of the account. The secret that the person has
-- shown lasts another hour, in which they can finish what they began with it.
create function pam_keystroke.replace_vouchers(whom text, host text, shown text, offer jsonb) returns void
language sql set search_path = pam_keystroke, pg_temp as $$
    with old as (
        delete from vouchers where account = whom and (shown is null or person = shown)
        returning until, shown is not null and takes(vouchers, host, offer) as is_shown
    )
    insert into vouchers
    select whom, shown, verifier(offer), least(min(until), now() + interval '1 hour')
    from old where is_shown having count(*) > 0 and not coalesce(
        offer #> '{standing,vouchers}' @> jsonb_build_array(jsonb_build_object('verifier', verifier(offer))), false)
    union all
    select whom, v.person, v.verifier, moment(v.until)
    from jsonb_to_recordset(offer #> '{standing,vouchers}') v (person text, verifier text, until bigint)
    where shown is null or v.person = shown
$$;

-- Fails unless the host may add `offer` to the account. Gives the person whose secret it showed.
create function pam_keystroke.vet(me pam_keystroke.hosts, whom text, is_new boolean, offer jsonb) returns text
language plpgsql stable set search_path = pam_keystroke, pg_temp as $$
declare
    event jsonb;
    vouched text;
begin
    if offer->'shown' <> 'null' then
        select person into vouched from vouchers
        where account = whom and person = offer #>> '{shown,0}' and takes(vouchers, me.name, offer);
    end if;
    for event in select jsonb_array_elements(offer->'events') loop
        if (select count(*) from jsonb_object_keys(event)) <> 1 then
            raise insufficient_privilege using message = 'an event has one kind';
        end if;
        continue when is_login(event) or whose(event) = vouched
            or event ? 'Merged' and is_new and me.joining_until > now();
        raise insufficient_privilege using message = case
            when whose(event) is null then 'only an administrator of the fleet can do that'
            else 'the fleet takes that only with an open invitation or one of the person''s own codes'
        end;
    end loop;
    return vouched;
end $$;

-- Says what is new in an account's log since the known change and, if nothing is, adds `offer`.
-- The first row is `taken`, `later` or `whole`, and any others are changes.
create function pam_keystroke.exchange(whom text, known_number bigint, known_id bigint, offer jsonb)
returns table (reply text, number bigint, id bigint, host text, vouched text, events text)
language plpgsql security definer set search_path = pam_keystroke, pg_temp as $$
declare
    me constant hosts := caller(true);
    head accounts;
    shown text;
    sent text;
    is_trusted boolean;
begin
    if me.users is not null and (whom = any(me.users)) is not true then
        if exists (select from accounts where name = whom and guarded) then
            raise insufficient_privilege using
                message = format('the fleet does not let this machine read the record of %s', to_json(whom));
        end if;
        -- As for any account that the fleet lacks, the host goes by its own template, if it has one.
        reply := 'whole';
        return next;
        return;
    end if;

    if offer is null then
        select * into head from accounts where name = whom;
    else
        select * into head from accounts where name = whom for no key update;
        sent := offer->>'events';
        if jsonb_typeof(offer->'events') is distinct from 'array' or octet_length(whom) > 255
            or me.name is not null and octet_length(offer::text) > 8 << 20 then
            raise insufficient_privilege using message = 'a change is a list of events, of at most 8 MiB';
        end if;
        -- The answer to this very offer was lost on its way.
        return query select 'taken', c.number, c.id, null, null, null from changes c
        where c.account = whom and c.number = coalesce(known_number, 0) + 1 and c.id = (offer->>'id')::bigint;
        if found then
            return;
        end if;
    end if;

    if offer is not null and (head.number, head.id) is not distinct from (known_number, known_id) then
        if me.name is not null then
            shown := vet(me, whom, head.name is null, offer);
        end if;
        is_trusted := me.name is null or head.name is null and (offer #> '{events,0}') ? 'Merged';
        number := coalesce(head.number, 0) + 1;
        id := offer->>'id';
        if head.name is not null then
            update accounts set number = exchange.number, id = exchange.id, written = default where name = whom;
        elsif is_trusted then
            insert into accounts (name, number, id, brought_by) values (whom, number, id, me.name)
            on conflict do nothing;
        else
            perform where false;
        end if;
        if found then
            insert into changes (account, number, id, host, vouched, events)
            values (whom, number, id, me.name, shown, sent);
            if offer->'standing' <> 'null' and (is_trusted or shown is not null) then
                perform replace_vouchers(whom, me.name, case when not is_trusted then shown end, offer);
            end if;
            if is_trusted and (offer #> '{standing,is_guarded}')::boolean <> coalesce(head.guarded, false) then
                update accounts set guarded = not guarded where name = whom;
                update settings set roster = roster + 1;
            end if;
            if me.name is not null then
                perform charge(me.name, 200 + octet_length(offer::text), 0);
            end if;
            reply := 'taken';
            return next;
            return;
        end if;
        number := null;
        id := null;
    end if;

    if (head.number, head.id) = (known_number, known_id) then
        reply := 'later';
        return next;
        return;
    end if;
    perform from changes c where c.account = whom and c.number = known_number and c.id = known_id;
    reply := case when found then 'later' else 'whole' end;
    return next;
    return query select null, c.number, c.id, c.host, c.vouched, c.events from changes c
    where c.account = whom and c.number > case when reply = 'later' then known_number else 0 end
    order by c.number;
end $$;

-- Deletes at most `most` events that have had their time, and says how many.
create function pam_keystroke.prune_feed(most bigint) returns bigint
language sql set search_path = pam_keystroke, pg_temp as $$
    with old as (
        select ctid from feed where time < (select now() - keep_events from settings)
            or is_strangers and time < (select now() - keep_strangers_events from settings)
        limit most for update skip locked
    ), gone as (
        delete from feed where ctid = any(array(select ctid from old)) returning 1
    )
    select count(*) from gone
$$;

-- A host's regular call. When `epoch` changes, the database may have lost changes, so the host
-- compares all of its records. Otherwise `horizon` is for its next call of `heads`.
create function pam_keystroke.check_in(backlog bigint, release text, has_joined boolean)
returns table (host text, epoch text, roster bigint, horizon text, feed_cursor text, hosts bigint)
language plpgsql security definer set search_path = pam_keystroke, pg_temp as $$
declare
    me constant hosts := caller(false);
begin
    update hosts h set
        last_contact = now(),
        backlog = coalesce(check_in.backlog, h.backlog),
        release = left(check_in.release, 40),
        joining_until = case when not has_joined then h.joining_until end
    where h.name = me.name;
    perform prune_feed(1000);
    return query select
        me.name,
        concat_ws(' ', extract(epoch from pg_postmaster_start_time()), pg_relation_filenode('changes'), me.role),
        case when me.users is null then -1 else (select s.roster from settings s) end,
        pg_snapshot_xmin(pg_current_snapshot())::text,
        me.feed_cursor,
        (select count(h.role) from hosts h);
end $$;

-- The last change of each account that the host may read, or of those written since `horizon`.
create function pam_keystroke.heads(horizon text) returns table (account text, number bigint, id bigint)
language plpgsql stable security definer set search_path = pam_keystroke, pg_temp as $$
declare
    me constant hosts := caller(false);
begin
    return query select a.name::text, a.number, a.id from accounts a
    where a.written >= coalesce(horizon, '0')::xid8 and (me.users is null or a.name in (select unnest(me.users)));
end $$;

-- The start of a digest of the name of each guarded account that the host may not read. With that
-- it can refuse them while it is cut off, and not take them for unenrolled.
create function pam_keystroke.withheld() returns bytea
language plpgsql stable security definer set search_path = pam_keystroke, pg_temp as $$
declare
    me constant hosts := caller(false);
begin
    return (
        select coalesce(string_agg(substr(sha256(convert_to(name, 'UTF8')), 1, 8), ''), '') from accounts
        where guarded and me.users is not null and name not in (select unnest(me.users))
    );
end $$;

-- Adds the events between two places in the host's own feed, if the first is where the copy ends.
-- Gives the place where it ends now.
create function pam_keystroke.forward(
    place text, next_place text, ids bigint[], times bigint[], whom text[], strangers boolean[], entries text[]
) returns text
language plpgsql security definer set search_path = pam_keystroke, pg_temp as $$
declare
    me hosts := caller(false);
begin
    me := charge(
        me.name,
        (select coalesce(sum(400 + octet_length(entry)), 0) from unnest(entries) entry),
        cardinality(array_positions(strangers, true))
    );
    if me.feed_cursor is distinct from place then
        return me.feed_cursor;
    end if;
    insert into feed (host, id, time, account, is_strangers, entry)
    select me.name, e.id, least(moment(e.time), now() + interval '1 day'), left(e.account, 256), e.is_strangers, e.entry
    from unnest(ids, times, whom, strangers, entries) e (id, time, account, is_strangers, entry), settings s
    where octet_length(e.entry) <= 16384
        and not (e.is_strangers and me.strangers_today > s.daily_strangers_per_host)
    on conflict do nothing;
    update hosts set feed_cursor = left(next_place, 16384) where name = me.name;
    return next_place;
end $$;

-- Whatever the site's default privileges have given away.
revoke all on all tables in schema pam_keystroke from public;
revoke all on all sequences in schema pam_keystroke from public;
revoke all on all functions in schema pam_keystroke from public;
grant usage on schema pam_keystroke to public;
grant execute on function
    pam_keystroke.exchange, pam_keystroke.check_in, pam_keystroke.heads, pam_keystroke.withheld,
    pam_keystroke.forward
to public;
