"""A small made-up fleet as a workspace, to which a test adds runs, faults and history."""

import random

import portal
from tests.helpers.workspaces import RECEIPTS, TODAY, write

SPEC = """
part = "CP-700"
revision = "A"

[characteristics.flow_dp]
label = "Pressure drop"
unit = "kPa"
min = 16
max = 26

[characteristics.flatness]
unit = "um"
max = 25

[characteristics.cleanliness]
iso4406 = "17/15/12"
per = "lot"
"""
SUPPLIERS = {"A1": "acme", "B1": "bolt", "A2": "acme"}
HOSTS, SLOTS = 12, 8


class Fleet:
    """Hosts h0 to h11 take lots A1, B1 and A2 in turn. GPU G3-5 sits in slot 5 of h3, under plate P3-5."""

    def __init__(self, root):
        self.root, self._rng, self.files = root, random.Random(1), {"specs/a.toml": SPEC}
        self.plates, self.mounts, self.cleanliness = {}, [], dict.fromkeys(SUPPLIERS, "16/14/11")
        for host in range(HOSTS):
            for slot in range(SLOTS):
                self.add_plate(f"P{host}-{slot}", [*SUPPLIERS][host % 3], f"VB{host % 3}{slot // 2}")
                self.mount(f"P{host}-{slot}", f"G{host}-{slot}", "2026-01-05")
        self._sound = {mount["gpu_serial"]: 45 + self._rng.uniform(-1, 1) for mount in self.mounts}

    def add_plate(self, serial, lot, joining_run="VB9"):
        readings = {"flow_dp (kPa)": self._rng.uniform(19, 21), "flatness (um)": self._rng.uniform(10, 14)}
        rounded = {name: round(value, 1) for name, value in readings.items()}
        self.plates[serial] = {"serial": serial, "lot": lot, "joining_run": joining_run, **rounded}

    def mount(self, serial, gpu, day, tim_lot=None):
        host, slot = map(int, gpu[1:].split("-"))
        place = {
            "host": f"h{host}",
            "slot": slot,
            "gpu_serial": gpu,
            "loop": f"cdu{host // 6}",
            "integrator": "Rackwell",
        }
        how = {"tim_lot": tim_lot or f"T{host // 4}", "torque": 0.9, "installed_at": day}
        self.mounts.append(place | how | {"plate_serial": serial})

    def gpus_of(self, **plate):
        return [f"G{serial[1:]}" for serial, own in self.plates.items() if plate.items() <= own.items()]

    def run(self, name, heat=None, only=None, everyone=0):
        """`heat` is what each GPU named in it runs above normal."""
        noisy = {gpu: r + everyone + self._rng.uniform(-0.2, 0.2) for gpu, r in self._sound.items()}
        rows = [
            {"gpu_serial": gpu, "r_mk_per_w": round(noisy[gpu] + (heat or {}).get(gpu, 0), 2)} for gpu in only or noisy
        ]
        self.files[f"burnin/{name}/resistance.csv"] = _csv(rows)
        return self

    def with_slopes_only(self):
        """As if no run so far had an inlet log."""
        self.files = {name: text.replace("r_mk_per_w", "r_step_mk_per_w") for name, text in self.files.items()}
        return self

    def written(self):
        files, receipts = self.files | {"inventory/inventory.csv": _csv(self.mounts)}, RECEIPTS
        for lot, supplier in SUPPLIERS.items():
            plates = [plate for plate in self.plates.values() if plate["lot"] == lot]
            files[f"records/{supplier}/{lot}.csv"] = _csv(plates)
            files[f"records/{supplier}/{lot}-flush.csv"] = f"lot,cleanliness\n{lot},{self.cleanliness[lot]}\n"
            receipts += f"{supplier},{lot},CP-700,A,{len(plates)},2026-01-02\n"
        return write(self.root, files | {"receipts/receipts.csv": receipts})

    def assessed(self):
        return portal.assess(self.written(), as_of=TODAY, cache=False)


def current_findings(assessment):
    return assessment.findings.filter("current").select("cause", "value", "owner").rows()


def _csv(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in (rows[0], *(row.values() for row in rows)))
