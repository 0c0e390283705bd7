"""From a salt to its parent, by RDKit's standardiser."""

from collections.abc import Callable
from functools import cache

from gtutor.chemistry.parsing import MAX_ATOMS, parse

MORE_SALTS = {  # large counter-ions that RDKit's own list lacks
    "tosylate": "Cc1ccc(cc1)S(=O)(=O)O",
    "besylate": "c1ccccc1S(=O)(=O)O",
    "napsylate": "c1ccc2cc(ccc2c1)S(=O)(=O)O",
    "camsylate": "CC1(C)C2CCC1(CS(=O)(=O)O)C(=O)C2",
    "pamoate": "OC(=O)c1cc2ccccc2c(Cc2c(O)c(cc3ccccc23)C(=O)O)c1O",
    "dicyclohexylamine": "C1CCCCC1NC1CCCCC1",
    "meglumine": "CNCC(O)C(O)C(O)C(O)CO",
    "lysine": "NCCCCC(N)C(=O)O",
    "arginine": "NC(=N)NCCCC(N)C(=O)O",
    "tromethamine": "NC(CO)(CO)CO",
    "benzathine": "c1ccccc1CNCCNCc1ccccc1",
}
SALT_METALS = "[Li,Na,K,Rb,Cs,Mg,Ca,Sr,Ba]"  # a bond to any other metal makes one molecule


def parent(text: str) -> str:
    """Its SMILES without counter-ions and solvents, and neutral if it can be."""
    from rdkit import Chem, rdBase

    molecule = parse(text, MAX_ATOMS)
    try:
        with rdBase.BlockLogs():
            for step in _steps():
                molecule = step(molecule)
            return Chem.MolToSmiles(molecule)
    except (RuntimeError, ValueError) as error:
        raise ValueError(f"RDKit cannot strip its salts: {' '.join(str(error).split())}") from None


@cache
def _steps() -> list[Callable]:
    from rdkit import Chem
    from rdkit.Chem.MolStandardize import rdMolStandardize as standardiser

    more = "\n".join(f"{name}\t{smarts}" for name, smarts in MORE_SALTS.items())
    metals = standardiser.MetalDisconnector()
    metals.SetMetalNof(Chem.MolFromSmarts(f"{SALT_METALS}~[#7,#8,F]"))
    metals.SetMetalNon(Chem.MolFromSmarts(f"{SALT_METALS}~[#16,Cl,Br,I]"))
    by_heavy_atoms = standardiser.CleanupParameters()
    by_heavy_atoms.preferOrganic = by_heavy_atoms.largestFragmentChooserCountHeavyAtomsOnly = True
    return [
        metals.Disconnect,  # a sodium salt may be drawn with a bond
        standardiser.Normalize,  # draws each group in one way
        standardiser.Reionize,
        standardiser.FragmentRemover().remove,  # known counter-ions, which can outweigh the drug
        standardiser.FragmentRemoverFromData(more).remove,
        standardiser.LargestFragmentChooser(by_heavy_atoms).choose,
        standardiser.Uncharger().uncharge,
    ]
