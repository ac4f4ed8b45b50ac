# Starts a cluster of one node in ./cluster. It is for root in new network, host name and process namespaces, so it
# can reach nothing, and its daemons end with the shell.
cluster=$PWD/cluster
mkdir "$cluster" "$cluster/state" "$cluster/spool"
hostname localhost
# With no address but the loopback's, Slurm cannot resolve even that.
ip link set lo up
ip link add near type veth peer name far
ip address add 192.0.2.1/24 dev near
ip link set near up

head -c 128 /dev/urandom > "$cluster/key"
chmod 600 "$cluster/key"
munged --force --key-file="$cluster/key" --socket="$cluster/munge" --pid-file="$cluster/munged.pid" \
    --log-file="$cluster/munged.log" --seed-file="$cluster/seed"

export SLURM_CONF="$cluster/slurm.conf"
cat > "$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$cluster/munge
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
StateSaveLocation=$cluster/state
SlurmdSpoolDir=$cluster/spool
SlurmctldPidFile=$cluster/slurmctld.pid
SlurmdPidFile=$cluster/slurmd.pid
SlurmctldLogFile=$cluster/slurmctld.log
SlurmdLogFile=$cluster/slurmd.log
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=localhost Default=YES
END
slurmctld
slurmd
until sinfo --noheader --format %t | grep -qx idle; do sleep 0.2; done
