#!/bin/sh
# A fleet's database, and the pooler that large sites put before it. The tests make their own clusters.
mkdir -p /etc/postgresql-common
echo 'create_main_cluster = false' >/etc/postgresql-common/createcluster.conf
apt-get install -y -o Dpkg::Options::=--force-confold postgresql pgbouncer openssl
ln -s /usr/lib/postgresql/*/bin/initdb /usr/lib/postgresql/*/bin/pg_ctl /usr/local/bin
