"""The SHA-256 of each download that we have seen as its publisher has it, by its address.

We have not seen the archives, `ind.pubmed.allx`, or ZINC's lists of SMILES. Those are checked by
their contents' counts.
"""

PLANETOID = "https://github.com/kimiyoung/planetoid/raw/master/data"
ZINC_INDEX = (
    "https://raw.githubusercontent.com/graphdeeplearning/benchmarking-gnns/master/data/molecules"
)
HETEROPHILOUS = "https://github.com/yandex-research/heterophilous-graphs/raw/main/data"
PEPTIDES = "https://www.dropbox.com/s/ol2v01usvaxbsr8/peptide_multi_class_dataset.csv.gz?dl=1"
PEPTIDES_SPLIT = (
    "https://www.dropbox.com/s/j4zcnx2eipuo0xz/splits_random_stratified_peptide.pickle?dl=1"
)
MOLECULEACE = "https://github.com/molML/MoleculeACE/raw/7e6de0b/MoleculeACE/Data/benchmark_data"
CHEMBL = (
    "https://github.com/molML/s4-for-de-novo-drug-design/raw/"
    "d07ee4d929e17cb368317909365f82db8fe2dc46/datasets/chemblv31"
)

_FILES = {
    CHEMBL: {
        "mini_train.zip": "e0948f18b64be6d530f0d5cdf5684b1e2a8d39ada5339fb4c07b4bdf33087133",
        "valid.zip": "7f4f8bbc392b2096f60a0dc5c33f9d0c7d02639feb2ec7fbfd298d9599bb1846",
    },
    MOLECULEACE: {
        "CHEMBL1871_Ki.csv": "49d7f824fdbbc1c87fc69e239934558ac7e8612ca4c7e034314600b0b7c51821",
        "CHEMBL2034_Ki.csv": "9b9f4cca381cfd9e240603b0af24d9de742e421b984daf08c7c2458132eb3e4b",
        "CHEMBL2047_EC50.csv": "db8946f3daa245ad3e03576aca1e6ea44eda560abd9f730090762a6b68cc8c39",
        "CHEMBL2147_Ki.csv": "33a1ff7d4b2a9ca684550b74148a2e0674e0810b48a7d8deacf44881b00d2b2a",
        "CHEMBL231_Ki.csv": "878adc58fce97794d5df1352c2f17631906007d8228c7f7f132360e49e811260",
        "CHEMBL234_Ki.csv": "447d38f659b86c7177f022b16f028db6828ab09c80051e74dad420168970f657",
        "CHEMBL239_EC50.csv": "bbba9d4fdbd8cda84eb66a4fdc07af989454ff85a9f182a86d14fa94543cae41",
        "CHEMBL262_Ki.csv": "8b6df9f67a87855d4fda89d1bd977cf2f3b71327387d2e0ba6c8673640fb94dd",
        "CHEMBL2835_Ki.csv": "0c2226e533a9aad3ce59c48f90fca3b13910764dbc030ae4cdcb2f656cad5ec6",
        "CHEMBL4616_EC50.csv": "d3690225e5a2000a4e34b5958be55674c892f0d7d8a6a3bc13a8ebb10c46b6a3",
    },
    HETEROPHILOUS: {
        "minesweeper.npz": "e664c8dacf1e8ac466c2c09ed4b237bd2c5541f47a6eae9c6092cb87f16412b3",
        "tolokers.npz": "dacf3ac94cec53d03cd2adb5255c08b33dee1656c33ca8164a464bd9450a1667",
    },
    PLANETOID: {
        "ind.citeseer.allx": "2ac30345d95c9ec933a817ee0bdd6a5f077f8c184a20e696910192d534414668",
        "ind.citeseer.ally": "f704b2d986dde6c2669934de1f3ae5696a6cf9455c0f6b2646a2d135ea0a1c95",
        "ind.citeseer.graph": "d79a4ef9d3e7169aee8946145f6b7306e35bc79bffad26346cfb94e10e9912a7",
        "ind.citeseer.test.index": "2af990671580b6b2df5d158d1038f8292e30c9cd821b5453f399659b25b723d4",
        "ind.citeseer.tx": "539a8906a2da97628d212f2fdd668c109a8b3f0d36574b59e5d3fd5b5303da21",
        "ind.citeseer.ty": "55e5bd1ba1e733a04598753ad1a8d57957f4b8f89e74519f41f4f4938767e4ce",
        "ind.citeseer.y": "8ba87e515d8e3ee3cf52f6d2c5b86aa73f11ecad825a808455209ec26cd54924",
        "ind.cora.allx": "9419ba2f26f5c35243db64aba110e0f35a04851609e0dc5433450676ca6b8543",
        "ind.cora.ally": "2b998f5cc7fedc86e7f97ca2498f47a1ffc1462c29e2d578b23bf3f62b6e7d71",
        "ind.cora.graph": "58f13302f39dde8852dad6fe6d15b89b077b6d7f837626bce671ef80344b383d",
        "ind.cora.test.index": "297ce89af2b51a6a194181c7dbe1796c6a1cf9cd9349a88383b1b1e227867875",
        "ind.cora.tx": "b9afbaa4a400df991f6f02ef677e1e44da55ffc04801fd02f9e673987829226a",
        "ind.cora.ty": "41f5ac76596a1699cc33f53084a2419e92961c42bb75f36fc38e616d348532ad",
        "ind.cora.y": "94465c14eb53e04ca262198dcbb2521ee8af60fb3f3d546cd6ca24a511b0e7d1",
        "ind.pubmed.ally": "0c37bbe3b5014ec365e9d393cf4791925e5ed94fb194305d74f064a8d7b50f0e",
        "ind.pubmed.graph": "5b89f0036ca22909471f1e6558eb42fa06e0c730a577bde5b058b40638f81dc9",
        "ind.pubmed.test.index": "b101d421688bbaecbd82e8a18f1e282378d6830f3a37666f28ebc47f844341b5",
        "ind.pubmed.tx": "4eb5f5d0f30f26497eb0ac6ac9719d09c67e284f1ed0385c93f3ef27a671da3d",
        "ind.pubmed.ty": "ee2e0d4819d9fbcc403689c3bf2e49face401b605932f093bc58ab6461130fdd",
        "ind.pubmed.y": "e6c807633307a07ed659249006536a147c7999c797f11a2560752990181b41b3",
    },
    ZINC_INDEX: {
        "test.index": "6aa50d98976044fb36089afef5b4c991b429ca1c8e009d33a0319e42a2d9b525",
        "train.index": "575d6acd72ac207a95947e2bdd16411ef6fc3faa88c2f55a2c496ea43022a6d8",
        "val.index": "fe48c38157f0d38e7fc441903a143392eda080511a79e8fb8f60f5c1b0a9c164",
    },
}
CHECKSUMS = {
    f"{address}/{name}": sha256
    for address, files in _FILES.items()
    for name, sha256 in files.items()
} | {
    PEPTIDES: "e314f7dfb1ac46ef83fe5f5aa4fe502ad4527da633b64e6b997cb0c452511de3",
    PEPTIDES_SPLIT: "4573079852cce8867ad2d734c5dd22d77538bbe9f628223a8d4b3b531f6fffd0",
}
